"""Blocks to HTML and plain text. One renderer serves the live and the saved view."""

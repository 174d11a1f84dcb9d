"""Writes a notebook that runs without this package."""

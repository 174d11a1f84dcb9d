"""Turns, rewind points, and records on disk."""

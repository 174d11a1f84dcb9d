"""Prompts and models compared on the same rows: the variants, their scores, and what the data supports."""

"""Describing and hashing values."""

"""Schemas in; validated values and typed frames out."""

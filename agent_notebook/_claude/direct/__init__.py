"""Requests straight to the Messages API. Only `client` and `prices` are slow to import."""

"""The `%%agent` magic: it parses a line and calls an `Agent`."""

"""The widget in which a person labels rows."""

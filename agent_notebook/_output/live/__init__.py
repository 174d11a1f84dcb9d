"""The widget that mirrors a page in the browser, and its place in a cell's output."""

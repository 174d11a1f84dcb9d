"""What a run looks like: its HTML and text, and the live view that mirrors them."""

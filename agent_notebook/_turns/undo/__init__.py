"""What agent code and tools changed, copies of what was there before, and restoring them."""

"""What is recorded, where, and when it may replay."""

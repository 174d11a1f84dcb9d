"""The row map: one independent run for each row of a frame."""

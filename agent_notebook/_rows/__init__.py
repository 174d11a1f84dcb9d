"""A scheduler over the requests for a frame's rows, and the frame that their outcomes make."""

"""The path from a request to its outcome, the life of a run, and the conversation."""

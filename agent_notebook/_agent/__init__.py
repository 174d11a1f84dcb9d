"""`Agent`, `Run`, approvals and the row map: the part that wires the others together."""

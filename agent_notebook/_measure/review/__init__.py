"""Labels that a person gives to rows, and the estimates that they make possible."""

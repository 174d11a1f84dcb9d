"""A map's rows through Message Batches. `choice` is quick to import, and `job` is slow."""

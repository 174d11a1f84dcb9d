"""A map's rows through Message Batches. Only `choice` is quick to import."""

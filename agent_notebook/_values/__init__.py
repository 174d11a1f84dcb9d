"""The user's values: schemas and frames, and describing and hashing variables."""

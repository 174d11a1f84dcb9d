"""Several rows in one request. `packs.py` says how a transport uses them."""

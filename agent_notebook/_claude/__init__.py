"""The SDK and its CLI. The SDK is slow to import, so `contract`, `endpoint` and `worker` do without it."""

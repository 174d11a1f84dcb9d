"""The SDK and its CLI. Only `session`, `options`, `translate` and `endings` import the SDK, which is slow."""

"""The kernel: running code on the main thread, describing variables, receiving clicks."""

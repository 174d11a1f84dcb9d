"""What every part uses: the transcript, the tools, errors, limits and the shared loop."""

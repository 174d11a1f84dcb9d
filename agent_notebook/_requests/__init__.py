"""What turns and rows share: settings, a request, its lifecycle, and the one path to a validated answer."""

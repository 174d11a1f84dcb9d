"""Where the user's code lives: a script, terminal IPython or a kernel."""

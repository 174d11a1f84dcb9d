"""The widget: a thin face over a run, a conversation or a map."""

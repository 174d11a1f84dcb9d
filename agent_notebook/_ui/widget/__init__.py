"""`AgentWidget`, the face for ipywidgets."""

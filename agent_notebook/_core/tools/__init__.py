"""The tools, each as one object. To add one, write its file and list it in catalog.py."""

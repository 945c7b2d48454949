"""The kinds of model that can be served. Each has a folder here, and a line in `table.py`."""

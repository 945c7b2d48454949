"""A declared grid of tasks, variants and seeds: running it, and reporting it."""

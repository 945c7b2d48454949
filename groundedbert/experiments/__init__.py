"""A declared grid of task × variant × seed: running it, and reporting it."""

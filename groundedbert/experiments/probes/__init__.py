"""Probes are simple tests of what a representation holds. These compare a checkpoint with its plain encoder."""

"""The outputs of frozen encoders, computed once and kept on disk for training and evaluation."""

"""What a model is asked: its input fields, its labels and its metric."""

"""The schedule that fine-tuning takes where the user gives none. It follows from the number of examples."""

import math

from groundedbert.training.loop import Schedule

LORA = Schedule(epochs=3, batch_size=32, learning_rate=5e-4)
FULL_LEARNING_RATE = 3e-5
_FEWEST_STEPS = 100
_SMALLEST_BATCH = 8
_MOST_EPOCHS = 20


def default_schedule(examples: int, full: bool, batch_size: int | None = None) -> Schedule:
    """A small file would give too few steps to learn from, so it gets smaller batches first, and then more epochs."""
    batch_size = batch_size or min(max(LORA.epochs * examples // _FEWEST_STEPS, _SMALLEST_BATCH), LORA.batch_size)
    epochs = min(max(round(_FEWEST_STEPS / math.ceil(examples / batch_size)), LORA.epochs), _MOST_EPOCHS)
    return Schedule(epochs, batch_size, FULL_LEARNING_RATE if full else LORA.learning_rate)

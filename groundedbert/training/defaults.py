"""The schedule that fine-tuning takes where the user gives none. It follows from the number of examples."""

import math

from groundedbert.training.loop import Schedule

LORA = Schedule(epochs=3, batch_size=32, learning_rate=5e-4)
FULL_LEARNING_RATE = 3e-5
FEW_EXAMPLES = 2000
"""With fewer than this, the usual schedule has too few steps to learn from."""
_FEWEST_STEPS = 100
_MOST_EPOCHS = 20
_SMALLEST_BATCH = 8


def default_schedule(examples: int, full: bool, is_new: bool, batch_size: int | None = None) -> Schedule:
    """Few examples get smaller batches and more epochs. If the model `is_new`, its adapter also learns faster."""
    rate = FULL_LEARNING_RATE if full else LORA.learning_rate
    if examples >= FEW_EXAMPLES:
        return Schedule(LORA.epochs, LORA.batch_size, rate)
    batch_size = batch_size or max(LORA.batch_size * examples // FEW_EXAMPLES, _SMALLEST_BATCH)
    epochs = min(max(math.ceil(_FEWEST_STEPS / math.ceil(examples / batch_size)), LORA.epochs), _MOST_EPOCHS)
    return Schedule(epochs, batch_size, 2 * rate if is_new and not full else rate)

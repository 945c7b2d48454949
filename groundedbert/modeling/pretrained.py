"""Loading a transformers folder into the parts that GroundedBERT is built from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging

from groundedbert.errors import CheckpointError
from groundedbert.modeling.families import family_of


@dataclass(frozen=True)
class Pretrained:
    transformer: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    pooler: nn.Linear
    """Random if the folder has none."""
    head: nn.Linear | None
    """The published classifier, if the folder has one."""
    labels: tuple[str, ...]


def load_pretrained(folder: Path) -> Pretrained:
    try:
        with quiet_transformers():
            family = family_of(AutoConfig.from_pretrained(folder, trust_remote_code=False))
            classifier, report = AutoModelForSequenceClassification.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except CheckpointError:
        raise
    except Exception as error:  # A damaged file fails in whichever library reads it.
        raise CheckpointError(f"Cannot load the encoder: {error}") from error
    missing = sorted(report["missing_keys"])
    on_top = tuple(key for key in missing if key.rpartition(".")[0] in (family.pooler, family.head))
    if lost := [key for key in missing if key not in on_top]:
        raise CheckpointError(f"The encoder lacks {len(lost)} weights, such as {lost[0]}. Save it again, whole.")
    pooler = classifier.get_submodule(family.pooler)
    classifier.base_model.pooler = None  # BERT keeps it inside the encoder, where an adapter would find it.
    return Pretrained(
        transformer=classifier.base_model,
        tokenizer=tokenizer,
        pooler=pooler,
        head=None if on_top else classifier.get_submodule(family.head),
        labels=tuple(str(name) for _, name in sorted(classifier.config.id2label.items())),
    )


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hides load reports, which warn of the missing or unused heads that are expected here."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()

"""Loading a transformers folder into the parts that GroundedBERT is built from."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import logging

from groundedbert.errors import CheckpointError
from groundedbert.modeling import weight_files
from groundedbert.modeling.families import FAMILIES
from groundedbert.modeling.settings_files import load_config, load_label_names, load_tokenizer


@dataclass(frozen=True)
class Pretrained:
    transformer: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    pooler: nn.Linear | None
    head: nn.Linear | None
    """The published classifier, if the folder has one."""
    labels: tuple[str, ...]


def load_pretrained(folder: Path) -> Pretrained:
    with explained("the encoder"), quiet_transformers():
        config = load_config(folder)
        with torch.device("meta"):
            outline = AutoModel.from_config(config, trust_remote_code=False)
        family, prefix = FAMILIES[config.model_type], f"{outline.base_model_prefix}."
        weights = weight_files.read_folder(folder, weight_files.MODEL_FILES)
        weights = {name.removeprefix(prefix): weight for name, weight in weights.items()}
        # BERT keeps its pooler inside the encoder. Here it is outside, for every family.
        like = {name: weight for name, weight in outline.state_dict().items() if not name.startswith("pooler.")}
        transformer = type(outline).from_pretrained(
            None, config=config, state_dict=weight_files.require(weights, like), dtype=torch.float32
        )
        transformer.pooler = None
        return Pretrained(
            transformer,
            load_tokenizer(folder, config),
            pooler=linear_from(weights, family.pooler, config.hidden_size),
            head=linear_from(weights, family.head, config.hidden_size),
            labels=load_label_names(folder),
        )


def linear_from(weights: dict[str, Tensor], name: str, width: int) -> nn.Linear | None:
    if f"{name}.weight" not in weights:
        return None
    layer = nn.Linear(width, len(weights[f"{name}.weight"]))
    stored = weight_files.require(weights, layer.state_dict(prefix=f"{name}."))
    layer.load_state_dict({key.removeprefix(f"{name}."): weight for key, weight in stored.items()})
    return layer


@contextmanager
def explained(what: str) -> Iterator[None]:
    """Turns any error into a `CheckpointError`, because each library fails on a damaged file in its own way."""
    try:
        yield
    except CheckpointError:
        raise
    except Exception as error:
        raise CheckpointError(f"Cannot load {what}: {error}. Save it again with save_pretrained().") from error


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

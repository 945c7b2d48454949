"""The representations that the probes compare: the plain encoder's, the checkpoint's, and its visual part alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.engines.accelerator import running
from groundedbert.errors import CheckpointError
from groundedbert.evaluation.outputs import in_batches
from groundedbert.modeling.checkpoint import load_encoder
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.text.words import tokenized_words

PLAIN, CHECKPOINT, VISUAL = "Plain encoder", "Checkpoint", "Its visual embedding alone"
Vectors = NDArray[np.float32]
Views = dict[str, Vectors]


@dataclass(frozen=True)
class Representer:
    model: GroundedBERTModel
    plain: GroundedBERTModel | None
    """The encoder as it was before any of our training. None if the checkpoint's is unchanged."""

    @classmethod
    def load(cls, folder: Path, plain_encoder: str | None) -> Self:
        model = GroundedBERTModel.from_pretrained(folder).freeze()
        config = model.config
        origin = config.grounding.plain_encoder if config.grounding else None
        is_trained_whole = config.task and not config.adapter
        if plain_encoder:
            plain = load_pretrained(hub.locate(plain_encoder)[1])
        elif origin:
            plain = load_pretrained(hub.fetch(origin))
        elif is_trained_whole or (config.grounding and config.grounding.traits.trains_encoder):
            raise CheckpointError("This checkpoint's encoder was trained, and it does not say from which. Use --plain.")
        elif config.adapter:
            plain = load_encoder(folder, config)
        else:
            return cls(model, None)
        return cls(model, GroundedBERTModel(CheckpointConfig(normalize_text=config.normalize_text), plain).freeze())

    def views(self, texts: Sequence[str], starts: Sequence[int] | None = None) -> Views:
        """The mean over each text's tokens, or over those of the word that begins at its start.

        Each dimension is standardised. Otherwise a few large ones would drown the rest, the visual embedding included.
        """
        joined, width = _represent(self.model, texts, starts), self.model.encoder.config.hidden_size
        views = {PLAIN: _represent(self.plain, texts, starts) if self.plain else joined[:, :width], CHECKPOINT: joined}
        views |= {VISUAL: joined[:, width:]} if self.model.grounding else {}
        return {name: StandardScaler().fit_transform(vectors) for name, vectors in views.items()}


def _represent(model: GroundedBERTModel, texts: Sequence[str], starts: Sequence[int] | None) -> Vectors:
    tokenizer, vectors = model.tokenizer, {}
    inputs = [tokenizer.encode((text,), truncate=True) for text in texts]
    with running(model):
        token_states = in_batches(model, model.token_representations, per_token=True)
        for index, rows in token_states.as_finished(inputs, "Encoding"):
            if starts and (words := tokenized_words(tokenizer, texts[index])):
                distances = [abs(word.start - starts[index]) for word in words]
                rows = rows[list(words[distances.index(min(distances))].places)]
            elif len(rows) > 2:
                rows = rows[1:-1]
            vectors[index] = rows.mean(dim=0).numpy()
    return np.stack([vectors[index] for index in range(len(texts))])

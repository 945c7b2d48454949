"""The matcher's own two networks, in torch. Its third is the photo encoder, which other kinds use too."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import ENCODER_FOLDER, WEIGHTS_FILE, CheckpointConfig, HubModel
from groundedbert.engines.network import Definition
from groundedbert.modeling import weight_files
from groundedbert.modeling.alignment import word_scores
from groundedbert.modeling.captions_and_regions import Captions, Regions
from groundedbert.modeling.encoder import Encoder, Packing
from groundedbert.modeling.grounding import Grounding
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import load_pretrained


class _LastLayers(nn.Module):
    def __init__(self, encoder: Encoder, layers: int) -> None:
        super().__init__()
        self.encoder, self.layers = encoder, layers

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """The last layers side by side: [batch, length, layers * hidden size], with zeros for the padding."""
        states = self.encoder(input_ids, attention_mask, token_type_ids, first_only=False)
        padded = Packing.of(attention_mask, self.encoder.skip_padding).pad(torch.cat(states[-self.layers :], dim=-1))
        return padded * attention_mask[..., None]


def caption_encoder(source: HubModel | Path, layers: int, normalize_text: bool) -> Definition:
    """The text encoder as it was in grounding, with no adapter. A folder is a checkpoint that carries its encoder."""
    folder = source / ENCODER_FOLDER if isinstance(source, Path) else hub.fetch(source)
    model = GroundedBERTModel(CheckpointConfig(normalize_text=normalize_text), load_pretrained(folder)).freeze()
    # For fewer than seven rows, OpenVINO's AVX2 kernels would copy all the weights again, in another layout.
    model.encoder.skip_padding = False
    return Definition.of_text(_LastLayers(model.encoder, layers), model.tokenizer, "states")


class _TokenScores(nn.Module):
    def __init__(self, grounding: Grounding) -> None:
        super().__init__()
        self.grounding = grounding

    def forward(self, states: Tensor, features: Tensor, boxes: Tensor) -> Tensor:
        """A row for each token of one caption but [CLS] and [SEP].

        The row has the token's score against one photo, and then its attention to each box if the model has any.
        """
        vectors = self.grounding.text(states)
        length = torch.ones_like(vectors[:, 0], dtype=torch.long).sum(dim=0, keepdim=True)
        photo = self.grounding.embed_photos(Regions(features[None], boxes[None], boxes[None, :, :0]))
        scores = word_scores(self.grounding.config.alignment, Captions(vectors[1:-1], length - 2), photo)
        if self.grounding.cross_modal is None:
            return scores
        attention = self.grounding.cross_modal.box_attention(Captions(vectors, length), photo)
        return torch.cat([scores, attention[0, 1:-1, 1:]], dim=1)


def token_scores(checkpoint: Path) -> Definition:
    config, stored = CheckpointConfig.read(checkpoint).grounding, weight_files.read_folder(checkpoint, (WEIGHTS_FILE,))
    assert config
    width = len(stored["grounding.text.mean"])
    with torch.device("meta"):
        module = _TokenScores(Grounding(config, width // config.layers))
    module.load_state_dict(weight_files.require(stored, like=module.state_dict()), assign=True)
    shapes = {"states": (5, width), "features": (3, config.image_size), "boxes": (3, 4)}
    example = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}
    return Definition(module.float(), example, {name: (-1, shape[1]) for name, shape in shapes.items()}, ("scores",))

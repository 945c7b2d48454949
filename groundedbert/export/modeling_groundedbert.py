"""GroundedBERT for transformers: an ordinary sequence classifier, plus the logits that the visual embedding adds.

This file is copied into each exported folder, so it imports nothing but torch and transformers.
"""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification, PretrainedConfig, PreTrainedModel
from transformers.modeling_outputs import SequenceClassifierOutput


class GroundedBertConfig(PretrainedConfig):
    # transformers does not know this type, so it refuses to load the folder without this file. With the encoder's own
    # type, it would silently leave the visual embedding out.
    model_type = "groundedbert"

    def __init__(
        self,
        textual: dict[str, Any] | None = None,
        visual_sizes: list[int] | None = None,
        visual_layers: int = 4,
        **rest: Any,
    ) -> None:
        self.textual = textual or {}
        """The config of the ordinary classifier."""
        self.visual_sizes = visual_sizes or []
        """The widths of the network that makes the visual embedding, from its input to its output."""
        self.visual_layers = visual_layers
        """That network reads the first token's state in this many of the encoder's last layers."""
        super().__init__(**rest)


class GroundedBertForSequenceClassification(PreTrainedModel):
    config_class = GroundedBertConfig

    def __init__(self, config: GroundedBertConfig) -> None:
        super().__init__(config)
        self.textual = AutoModelForSequenceClassification.from_config(AutoConfig.for_model(**config.textual))
        self.register_buffer("mean", torch.zeros(config.visual_sizes[0]))
        self.register_buffer("spread", torch.ones(config.visual_sizes[0]))
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(config.visual_sizes))
        self.visual_head = nn.Linear(config.visual_sizes[-1], config.num_labels, bias=False)
        self.post_init()

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, **inputs: Any
    ) -> SequenceClassifierOutput:
        textual = self.textual(input_ids, attention_mask=attention_mask, **inputs | {"output_hidden_states": True})
        visual = torch.cat([states[:, 0] for states in textual.hidden_states[-self.config.visual_layers :]], dim=-1)
        visual = (visual - self.mean) / self.spread
        for layer in self.layers[:-1]:
            visual = layer(visual).relu()
        visual = nn.functional.normalize(self.layers[-1](visual), dim=-1)
        return SequenceClassifierOutput(logits=textual.logits + self.visual_head(visual))

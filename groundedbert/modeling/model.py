"""GroundedBERT: the encoder is left alone, and a visual embedding is learned beside it."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import ACT2FN

from groundedbert.checkpoints.config import CheckpointConfig, find_checkpoint
from groundedbert.errors import CheckpointError, NoClassifierError
from groundedbert.modeling import checkpoint
from groundedbert.modeling.encoder import Encoder
from groundedbert.modeling.grounding import Grounding
from groundedbert.modeling.pretrained import Pretrained
from groundedbert.modeling.tensors import as_tensors
from groundedbert.tasks.task import Output
from groundedbert.text.tokenizer import Tokenizer, Tokens


class GroundedBERTModel(nn.Module):
    """The model in torch. Its shapes call the size of the visual embedding d, and ‖ joins two vectors end to end."""

    def __init__(self, config: CheckpointConfig, pretrained: Pretrained) -> None:
        super().__init__()
        self.config = config
        self.source_tokenizer = pretrained.tokenizer
        self.encoder = Encoder(pretrained.transformer)
        sizes = self.encoder.config
        self.grounding = Grounding(config.grounding, sizes.hidden_size) if config.grounding else None
        self.pooler = pretrained.pooler or nn.Linear(sizes.hidden_size, sizes.hidden_size)
        self.pooler_activation = ACT2FN[getattr(sizes, "pooler_hidden_act", "tanh")]
        self.dropout = nn.Dropout(sizes.hidden_dropout_prob)
        task = config.require_task() if config.task else None
        textual = sizes.hidden_size if task and task.output is Output.SPAN else self.pooler.out_features
        visual = config.grounding.dim if config.grounding else 0
        self.head = nn.Linear(textual + visual, task.outputs) if task else None

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """Uncalibrated logits [batch, labels], in the order of `config.labels`, or scores [batch, 1]."""
        joined = self.sentence_representation(input_ids, attention_mask, token_type_ids)
        return self.require_head()(self.dropout(joined))

    def logit_parts(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """[batch, 2, labels]. The head is linear, so each logit is the sum of a textual part and a visual one."""
        joined = self.sentence_representation(input_ids, attention_mask, token_type_ids)
        head, width = self.require_head(), self.pooler.out_features
        textual = functional.linear(joined[:, :width], head.weight[:, :width], head.bias)
        visual = functional.linear(joined[:, width:], head.weight[:, width:]) if self.grounding else textual * 0
        return torch.stack([textual, visual], dim=1)

    def span_logits(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """[batch, length, 2]: for each token, that the answer starts there and that it ends there."""
        logits = self.require_head()(self.token_representations(input_ids, attention_mask, token_type_ids))
        padded = logits.new_full((*input_ids.shape, 2), -torch.inf)
        return padded.masked_scatter(attention_mask.bool()[..., None], logits)

    def sentence_representation(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """Pooled output ‖ visual embedding at [CLS]: [batch, hidden size + d]."""
        states = self.encoder(input_ids, attention_mask, token_type_ids, first_only=True)
        return self._ground(self.pooler_activation(self.pooler(states[-1])), states)

    def token_representations(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        """Last layer ‖ visual embedding, for the real tokens of all inputs end to end: [tokens, hidden size + d]."""
        states = self.encoder(input_ids, attention_mask, token_type_ids, first_only=False)
        return self._ground(states[-1], states)

    def caption_states(self, captions: Sequence[Tokens]) -> Tensor:
        """The grounding module's input for the captions' tokens, end to end. The adapter is off, as in grounding."""
        batch = as_tensors(self.tokenizer.pad(captions), self.pooler.weight.device)
        with self.encoder.transformer.disable_adapter() if self.config.adapter else nullcontext():
            return self.require_grounding().join(self.encoder(*batch, first_only=False))

    def _ground(self, textual: Tensor, states: list[Tensor]) -> Tensor:
        return torch.cat([textual, self.grounding(states)], dim=-1) if self.grounding else textual

    def require_head(self) -> nn.Linear:
        if self.head is None:
            raise NoClassifierError
        return self.head

    def require_grounding(self) -> Grounding:
        if self.grounding is None:
            raise CheckpointError("This checkpoint is not grounded.")
        return self.grounding

    @cached_property
    def tokenizer(self) -> Tokenizer:
        source, sizes = self.source_tokenizer, self.encoder.config
        positions = sizes.max_position_embeddings - self.encoder.family.reserved_positions
        limit = int(min(source.model_max_length, positions))
        return Tokenizer.from_backend(source.backend_tokenizer, limit, source.pad_token_id, self.config.normalize_text)

    def freeze(self) -> Self:
        """Merges the adapter and precomputes what is constant. The model can then answer, but not learn or be saved."""
        if self.config.adapter:
            self.encoder.transformer = self.encoder.transformer.merge_and_unload()
        if self.encoder.positions:
            self.encoder.positions.freeze(self.encoder.stack)
        return self.eval().requires_grad_(False)

    @classmethod
    def from_pretrained(cls, name_or_path: str | Path, encoder: str | Path | None = None) -> Self:
        """Loads a checkpoint folder, or a shipped one by name. `encoder` is a folder to use instead of the hub."""
        folder = find_checkpoint(name_or_path)
        config = CheckpointConfig.read(folder)
        model = cls(config, checkpoint.load_encoder(folder, config, encoder))
        checkpoint.load_weights(model, folder)
        return model.eval()

    def save_pretrained(self, folder: str | Path, half: bool = False) -> None:
        """Writes a new checkpoint folder. `half` stores all but a bundled encoder as float16."""
        checkpoint.save(self, Path(folder), torch.float16 if half else torch.float32)

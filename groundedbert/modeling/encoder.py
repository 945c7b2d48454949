"""A forward pass over transformers' encoder weights that skips the work whose result nobody reads.

It gives the same states as transformers' own, but a batch's padding skips the linear layers, and a classifier's last
layer runs for [CLS] alone.
"""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from groundedbert.modeling.families import FAMILIES
from groundedbert.modeling.relative_positions import RelativePositions

# Low enough to zero a softmax term, and finite in half precision.
_MASKED = -30_000.0


@dataclass(frozen=True)
class Packing:
    """Moves between padded states [batch, length, size] and the real tokens end to end [tokens, size]."""

    slots: Tensor
    """[tokens]: each real token's place in the flattened batch."""
    rows: Tensor
    """[batch, length]: each place's row among the real tokens."""

    @classmethod
    def of(cls, attention_mask: Tensor, skip_padding: bool) -> Self:
        if not skip_padding:
            every = torch.arange(attention_mask.numel(), device=attention_mask.device)
            return cls(every, every.view_as(attention_mask))
        flat = attention_mask.flatten()
        return cls(flat.nonzero().squeeze(1), (flat.cumsum(0) - 1).view_as(attention_mask))

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self.slots)

    def pad(self, packed: Tensor) -> Tensor:
        """The padding is filled with copies of each input's last token."""
        return functional.embedding(self.rows, packed)

    def pad_heads(self, packed: Tensor, heads: int, size: int) -> Tensor:
        """[batch, heads, length, size]"""
        return self.pad(packed).reshape(*self.rows.shape, heads, size).transpose(1, 2)

    def first(self, packed: Tensor) -> Tensor:
        return packed.index_select(0, self.rows[:, 0])


class Encoder(nn.Module):
    skip_padding = True
    """This is turned off while a CUDA graph is recorded, because no shape in one may depend on the mask."""

    def __init__(self, transformer: PreTrainedModel) -> None:
        super().__init__()
        self.transformer = transformer
        self.config = transformer.config
        self.family = FAMILIES[self.config.model_type]
        score_kinds = getattr(self.config, "pos_att_type", None) or ()
        relative = getattr(self.config, "relative_attention", False) and score_kinds
        self.heads = self.config.num_attention_heads
        self.head_size = self.stack.layer[0].get_submodule(self.family.attention).attention_head_size
        self.scale = (self.head_size * (1 + len({"c2p", "p2c"} & set(score_kinds)))) ** -0.5
        self.positions = RelativePositions(transformer, self.scale) if relative else None

    @property
    def stack(self) -> Any:
        """transformers' module whose `layer` is the list of layers."""
        return getattr(self.transformer, self.family.stack)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        token_type_ids: Tensor,
        *,
        first_only: bool,
        depth: int | None = None,
    ) -> list[Tensor]:
        """Every layer's states, embeddings first. `depth` stops after that many layers.

        With `first_only` they are the states of [CLS], [batch, size]. Otherwise they are [real tokens, size].
        """
        stack, kept = self.stack, attention_mask
        depth = len(stack.layer[:depth])
        if first_only:
            # A lone input keeps its padding, which costs next to nothing, so that an engine sees only a few shapes.
            kept = attention_mask.masked_fill(torch.ones_like(attention_mask).sum(dim=0) == 1, 1)
        packing = Packing.of(kept, self.skip_padding)
        if self.config.type_vocab_size < 2:
            token_type_ids = token_type_ids * 0
        types = {"token_type_ids": token_type_ids} if self.family.takes_token_types else {}
        embedded = self.transformer.embeddings(input_ids=input_ids, **types)
        mask = (1 - attention_mask[:, None, None, :]).to(embedded.dtype) * _MASKED
        states = [packing.pack(embedded)]
        for index in range(depth - first_only):
            hidden = self._layer(index, states[-1], packing, mask, first_only=False)
            if index == 0 and getattr(stack, "conv", None) is not None:
                zero_padded = embedded * attention_mask[..., None]
                hidden = packing.pack(stack.conv(zero_padded, packing.pad(hidden), attention_mask))
            states.append(hidden)
        if first_only:
            last = self._layer(depth - 1, states[-1], packing, mask, first_only=True)
            return [*map(packing.first, states), last]
        return states

    def _layer(self, index: int, hidden: Tensor, packing: Packing, mask: Tensor, *, first_only: bool) -> Tensor:
        stack = self.stack
        layer = stack.layer[index]
        attention = layer.get_submodule(self.family.attention)
        to_query, to_key, to_value = (getattr(attention, name) for name in self.family.projections)
        residual = packing.first(hidden) if first_only else hidden
        query = to_query(residual)
        if first_only:
            query = query.reshape(-1, self.heads, 1, self.head_size)
        else:
            query = packing.pad_heads(query, self.heads, self.head_size)
        key = packing.pad_heads(to_key(hidden), self.heads, self.head_size)
        value = packing.pad_heads(to_value(hidden), self.heads, self.head_size)
        bias = sum(
            self.positions(stack, index, query, key, *packing.rows.shape, first_only=first_only)
            if self.positions
            else (),
            mask,
        )
        dropout = self.config.attention_probs_dropout_prob if self.training else 0.0
        context = _attend(query, key, value, bias, dropout, self.scale)
        context = context.transpose(1, 2).reshape(-1, self.heads * self.head_size)
        context = context if first_only else context.index_select(0, packing.slots)
        return self.family.finish_layer(layer, context, residual)


def _attend(query: Tensor, key: Tensor, value: Tensor, bias: Tensor, dropout: float, scale: float) -> Tensor:
    if not torch.is_autocast_enabled("cpu"):
        return functional.scaled_dot_product_attention(query, key, value, bias, dropout, scale=scale)
    # In bfloat16 on a CPU, torch's fused kernel takes a quarter of a training step, and plain products a twentieth.
    weights = (query @ key.transpose(-1, -2) * scale + bias).softmax(dim=-1)
    return functional.dropout(weights, dropout) @ value

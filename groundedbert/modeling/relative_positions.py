"""DeBERTa's disentangled attention, as a bias on ordinary attention scores."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel
from transformers.models.deberta_v2.modeling_deberta_v2 import (
    DebertaV2Encoder,
    DebertaV2Layer,
    make_log_bucket_position,
)


class RelativePositions(nn.Module):
    """Scores of content against distance, computed only for the distances that a batch spans.

    `rows` holds the position embedding to use for each offset from a token to another, from 1 - max_length up to
    max_length: for queries against their keys ("c2p"), and for keys against their queries ("p2c").
    """

    rows: Tensor
    frozen: Tensor | None

    def __init__(self, transformer: PreTrainedModel, scale: float) -> None:
        super().__init__()
        stack, config = transformer.encoder, transformer.config
        self.scale, self.max_length, self.heads = scale, config.max_position_embeddings, config.num_attention_heads
        self.kinds = [kind for kind in ("c2p", "p2c") if kind in config.pos_att_type]
        offsets = torch.arange(1 - self.max_length, self.max_length + 1)
        if stack.position_buckets > 0:
            offsets = make_log_bucket_position(offsets, stack.position_buckets, stack.max_relative_positions).long()
        self.size = stack.rel_embeddings.num_embeddings
        rows = torch.stack([self.size // 2 + (-offsets if kind == "c2p" else offsets) for kind in self.kinds])
        self.register_buffer("rows", rows.clamp(0, self.size - 1), persistent=False)
        self.register_buffer("frozen", None, persistent=False)

    @torch.no_grad()
    def freeze(self, stack: DebertaV2Encoder) -> None:
        """Projects every layer's embeddings once, for weights that will no longer change."""
        embeddings = stack.get_rel_embedding()
        tables = [self._project(layer, kind, embeddings) for layer in stack.layer for kind in self.kinds]
        self.frozen = torch.cat(tables).flatten(0, 1)

    def forward(
        self,
        stack: DebertaV2Encoder,
        layer: int,
        query: Tensor,
        key: Tensor,
        batch: int,
        length: int,
        *,
        first_only: bool,
    ) -> list[Tensor]:
        """Terms [batch, heads, queries, length] to add, for `query` and `key` [batch, heads, tokens, size].

        The sizes are given, not read from the tensors, so that an exported graph works them out once for all layers.
        """
        terms = []
        for index, kind in enumerate(self.kinds):
            rows = self.rows[index, self.max_length - length : self.max_length + length]
            if first_only:
                rows = rows[length - 1 : -1] if kind == "c2p" else rows[:length].flip(0)
            if self.frozen is None:
                table = self._project(stack.layer[layer], kind, stack.get_rel_embedding()[rows])
            else:
                # One lookup in one flat table, which an exported graph reads straight from its file.
                first = (layer * len(self.kinds) + index) * self.heads
                starts = torch.arange(first, first + self.heads, device=rows.device) * self.size
                table = functional.embedding(starts[:, None] + rows, self.frozen)
            if first_only:
                terms.append(query @ table.transpose(1, 2) if kind == "c2p" else (key * table).sum(-1)[:, :, None])
            else:
                terms.append(
                    _by_offset(query, table, batch, length)
                    if kind == "c2p"
                    else _by_offset(key, table, batch, length).transpose(2, 3)
                )
        return terms

    def _project(self, layer: DebertaV2Layer, kind: str, embeddings: Tensor) -> Tensor:
        """[heads, embeddings, size]"""
        attention, name = layer.attention.self, "key_proj" if kind == "c2p" else "query_proj"
        table = getattr(attention, name if attention.share_att_key else f"pos_{name}")(embeddings) * self.scale
        return table.unflatten(1, (self.heads, -1)).transpose(0, 1)


def _by_offset(content: Tensor, table: Tensor, batch: int, length: int) -> Tensor:
    """scores[..., i, j] = content[i] · table[offset j - i], for a table of the offsets from 1 - length up to length.

    Row i of the product needs the columns from length - 1 - i on. Reshaping the product to rows that are one shorter
    shifts each row into place, which is faster than gathering by index.
    """
    product = (content @ table.transpose(1, 2)).reshape(batch, -1, 2 * length * length)
    return product[..., length - 1 : -1].reshape(batch, -1, length, 2 * length - 1)[..., :length]

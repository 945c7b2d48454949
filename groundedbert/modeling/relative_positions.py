"""DeBERTa's disentangled attention, as a bias on ordinary attention scores."""

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position


class RelativePositions(nn.Module):
    """Scores of content against distance, computed only for the distances that a batch spans.

    A table has a row for each offset of a key from its query: from 1 - length up to length. The last row is never
    read; `_by_offset` needs it as filling.
    """

    rows: Tensor
    tables: Tensor | None

    def __init__(self, transformer: PreTrainedModel) -> None:
        super().__init__()
        stack, self.max_length = transformer.encoder, transformer.config.max_position_embeddings
        self.kinds = [kind for kind in ("c2p", "p2c") if kind in transformer.config.pos_att_type]
        distance = -torch.arange(1 - self.max_length, self.max_length + 1)
        if stack.position_buckets > 0:
            distance = make_log_bucket_position(distance, stack.position_buckets, stack.max_relative_positions)
        span = stack.rel_embeddings.num_embeddings // 2
        self.register_buffer("rows", (distance.long() + span).clamp(0, 2 * span - 1), persistent=False)
        self.register_buffer("tables", None, persistent=False)

    @torch.no_grad()
    def freeze(self, stack: nn.Module) -> None:
        """Projects every layer's tables once, for weights that will no longer change."""
        layers = range(len(stack.layer))
        self.tables = torch.stack([torch.stack(self._project(stack, layer, self.rows)) for layer in layers])

    def forward(self, stack: nn.Module, layer: int, query: Tensor, key: Tensor, *, first_only: bool) -> Tensor:
        """The unscaled bias [batch, heads, queries, length], for `query` and `key` [batch, heads, tokens, size]."""
        length = key.size(2)
        window = slice(self.max_length - length, self.max_length + length)
        if self.tables is None:
            tables = self._project(stack, layer, self.rows[window])
        else:
            tables = [self.tables[layer, index][:, window] for index in range(len(self.kinds))]
        scores = []
        for kind, table in zip(self.kinds, tables, strict=True):
            if kind == "c2p" and first_only:
                scores.append(query @ table[:, length - 1 : -1].transpose(1, 2))
            elif kind == "c2p":
                scores.append(_by_offset(query, table))
            elif first_only:
                scores.append((key * table[:, :length].flip(1)).sum(-1)[:, :, None])
            else:
                scores.append(_by_offset(key, table).transpose(2, 3))
        return sum(scores[1:], scores[0])

    def _project(self, stack: nn.Module, layer: int, rows: Tensor) -> list[Tensor]:
        """A table [heads, rows, size] for each kind of score."""
        attention = stack.layer[layer].attention.self
        embeddings = stack.get_rel_embedding()[rows]
        tables = []
        for kind in self.kinds:
            if kind == "c2p":
                table = (attention.key_proj if attention.share_att_key else attention.pos_key_proj)(embeddings)
            else:
                # Seen from the key, offsets run the other way; the unread row stays last.
                mirrored = embeddings.flip(0).roll(-1, 0)
                table = (attention.query_proj if attention.share_att_key else attention.pos_query_proj)(mirrored)
            tables.append(table.unflatten(1, (attention.num_attention_heads, -1)).transpose(0, 1))
        return tables


def _by_offset(content: Tensor, table: Tensor) -> Tensor:
    """scores[..., i, j] = content[i] · table[offset j - i].

    Row i needs the columns from length - 1 - i on. Reading the product with rows one shorter lines them up, with no
    gather.
    """
    batch, heads, length, _ = content.shape
    product = (content @ table.transpose(1, 2)).flatten(2)
    return product[..., length - 1 : -1].reshape(batch, heads, length, 2 * length - 1)[..., :length]

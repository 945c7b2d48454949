"""The two-stream Transformer of ViLBERT and ObjectGroundedBERT.

One stream is a caption's tokens, and the other is a photo's regions. Leading dimensions broadcast, so captions
[c, 1, …] and photos [1, p, …] give every pair, and whatever depends on one stream alone is computed once.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from groundedbert.checkpoints.config import CrossModalConfig
from groundedbert.modeling.captions_and_regions import Captions, Regions

_MASKED = -30_000.0
_DROPOUT = 0.1
_GUIDE = 10.0
"""Cosines lie between -1 and 1, so they are multiplied by this to matter beside attention's own scores."""
_AT_ONCE = 16


class Layer(nn.Module):
    """A Transformer layer in which a stream attends to a source, which is either itself or the other stream."""

    def __init__(self, width: int, source_width: int, inner: int, config: CrossModalConfig) -> None:
        super().__init__()
        self.heads, wide = config.heads, config.expansion * width
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, inner))
        self.key_value = nn.Sequential(nn.LayerNorm(source_width), nn.Linear(source_width, 2 * inner))
        self.output = nn.Linear(inner, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, wide), nn.ReLU(), nn.Linear(wide, width)
        )
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, stream: Tensor, source: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """The new stream, and the attention [..., heads, queries, keys]. `bias` is [..., queries or 1, keys]."""
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(-2, -3)
            for part in (self.query(stream), *self.key_value(source).chunk(2, dim=-1))
        )
        attention = ((query * query.size(-1) ** -0.5) @ key.transpose(-1, -2) + bias.unsqueeze(-3)).softmax(dim=-1)
        stream = stream + self.dropout(self.output((attention @ value).transpose(-2, -3).flatten(-2)))
        return stream + self.dropout(self.feed_forward(stream)), attention


class CoAttention(nn.Module):
    """Each stream attends to itself, and then its queries attend to the other's keys and values."""

    def __init__(self, config: CrossModalConfig) -> None:
        super().__init__()
        text, photo = config.text_width, config.photo_width
        self.text_to_text, self.text_to_photo = Layer(text, text, text, config), Layer(text, photo, photo, config)
        self.photo_to_photo, self.photo_to_text = Layer(photo, photo, photo, config), Layer(photo, text, photo, config)

    def forward(
        self, text: Tensor, photo: Tensor, text_mask: Tensor, photo_mask: Tensor, guide: Tensor, asking: slice
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The new text and photo streams, cut to the places in `asking`, and the words' attention to the regions."""
        text, photo = self.text_to_text(text, text, text_mask)[0], self.photo_to_photo(photo, photo, photo_mask)[0]
        new_text, attention = self.text_to_photo(text[..., asking, :], photo, photo_mask + guide[..., asking, :])
        new_photo, _ = self.photo_to_text(
            photo[..., asking, :], text, text_mask + guide.transpose(-1, -2)[..., asking, :]
        )
        return new_text, new_photo, attention


@dataclass(frozen=True)
class Fused:
    text: Tensor
    photo: Tensor
    attention: Tensor
    """[..., tokens, regions]: the mean over blocks and heads."""
    match: Tensor
    """The logit that the caption describes the photo."""


class CrossModal(nn.Module):
    def __init__(self, config: CrossModalConfig, dim: int, guided: bool) -> None:
        """If `guided`, co-attention starts from the cosines of words and regions, so that it trains the module too."""
        super().__init__()
        text, photo = config.text_width, config.photo_width
        self.guide = _GUIDE * guided
        self.embed_token = nn.Sequential(nn.Linear(dim, text, bias=False), nn.LayerNorm(text))
        self.embed_region, self.embed_box = nn.Linear(dim, photo, bias=False), nn.Linear(5, photo)
        self.blocks = nn.ModuleList(CoAttention(config) for _ in range(config.blocks))
        self.text_norm, self.photo_norm = nn.LayerNorm(text), nn.LayerNorm(photo)
        self.pool_text, self.pool_photo = nn.Linear(text, photo), nn.Linear(photo, photo)
        self.match = nn.Linear(photo, 1)

    def forward(self, tokens: Tensor, real: Tensor, regions: Regions, match_only: bool = False) -> Fused:
        """`tokens` [..., length, d] and the regions' features are the module's unit vectors."""
        area = (regions.boxes[..., 2:] - regions.boxes[..., :2]).prod(dim=-1, keepdim=True)
        place = self.embed_box(torch.cat([regions.boxes, area], dim=-1))
        text, photo = self.embed_token(tokens), self.embed_region(regions.features * tokens.size(-1) ** 0.5) + place
        masks = [((~kept) * _MASKED).to(place.dtype).unsqueeze(-2) for kept in (real, regions.present)]
        guide = self.guide * tokens @ regions.features.transpose(-1, -2) if self.guide else place.new_zeros(1, 1)
        text, attentions = text.to(place.dtype), []
        for block in self.blocks:
            asking = slice(1 if match_only and block is self.blocks[-1] else None)
            text, photo, attention = block(text, photo, *masks, guide, asking)
            attentions.append(attention)
        text, photo = self.text_norm(text), self.photo_norm(photo)
        match = self.match(self.pool_text(text[..., 0, :]) * self.pool_photo(photo[..., 0, :])).squeeze(-1).float()
        shown = attentions[-1:] if match_only else attentions
        return Fused(text, photo, torch.stack([each.mean(dim=-3) for each in shown]).mean(dim=0), match)

    def score_every_pair(self, captions: Captions, photos: Regions) -> Tensor:
        """The match logits [captions, photos].

        They are computed in small tiles of similar lengths, which need little padding and fit the processor's cache.
        """
        (tokens, real), counts = captions.padded(), photos.present.sum(dim=1)
        scores = torch.empty(len(captions), len(photos), device=tokens.device)
        tiles = [(columns, photos[columns].trimmed()[None]) for columns in counts.argsort().split(_AT_ONCE)]
        for rows in captions.lengths.argsort().split(_AT_ONCE):
            kept = slice(int(captions.lengths[rows].max()))
            for columns, shown in tiles:  # In this order the shape, for which kernels are compiled, seldom changes.
                fused = self(tokens[rows, None, kept], real[rows, None, kept], shown, match_only=True)
                scores[rows[:, None], columns] = fused.match
        return scores

    def box_attention(self, captions: Captions, photos: Regions) -> Tensor:
        """[captions, length, regions]: each token's attention to the objects of its caption's photo, summing to 1."""
        attention = self(*captions.padded(), photos).attention.float()
        attention[..., 0] = 0
        return attention / attention.sum(dim=-1, keepdim=True).clamp(min=1e-9)

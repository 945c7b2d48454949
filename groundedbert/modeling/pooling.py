"""Pooling a text's tokens into one vector, such that texts with similar meanings get similar vectors.

A classifier's own [CLS] state is no use for that: it is nearly the same for every text. Both poolings here add up
something for each token, so the vector of a long text is the sum of the vectors of its windows.
"""

import string
from collections import Counter
from heapq import nlargest
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from groundedbert.modeling.encoder import Encoder
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.paths import SHIPPED_WEIGHTS
from groundedbert.text.dictionary import word_counts
from groundedbert.text.normalize import normalize
from groundedbert.text.tokenizer import Tokenizer, Tokens

SHIPPED_POOLINGS = SHIPPED_WEIGHTS / "similarity"

_WINDOW = 128
# The first layers know what words mean. The later ones serve the task that the encoder was trained for.
_LAYERS = 3
_COUNTED_WORDS = 30_000
# A token that makes up this share of running text gets half the weight of a rare one.
_HALF_WEIGHT = 0.003


def windows(tokenizer: Tokenizer, text: str) -> list[Tokens]:
    """A text's tokens, in pieces that each fit the encoder and have its opening and closing special token."""
    # Lower case and a leading space give a word the same tokens wherever it stands, even in a headline.
    ids = tokenizer.backend.encode(f" {normalize(text).lower()}").ids
    inner, room = ids[1:-1], min(_WINDOW, tokenizer.max_length) - 2
    pieces = (ids[:1] + inner[start : start + room] + ids[-1:] for start in range(0, len(inner) or 1, room))
    return [Tokens(piece, [0] * len(piece)) for piece in pieces]


def early_states(encoder: Encoder, *batch: Tensor) -> Tensor:
    """The mean of the embeddings and the first layers, for a batch's real tokens end to end: [tokens, hidden size]."""
    return torch.stack(encoder(*batch, first_only=False, depth=_LAYERS)).float().mean(dim=0)


def _sum_each(rows: Tensor, lengths: Tensor) -> Tensor:
    """Adds up the rows of each input, where the inputs' rows lie end to end."""
    return rows.new_zeros(len(lengths), rows.shape[1]).index_add(0, torch.repeat_interleave(lengths), rows)


class LearnedPooling(nn.Module):
    """A weighted sum of the tokens' early states, and a linear map. `distill` trains one for a given encoder."""

    def __init__(self, size: int, hidden_size: int) -> None:
        super().__init__()
        self.size = size
        self.mean = nn.Buffer(torch.zeros(hidden_size))
        self.spread = nn.Buffer(torch.ones(hidden_size))
        self.importance = nn.Sequential(nn.Linear(hidden_size, 32), nn.GELU(), nn.Linear(32, 1), nn.Sigmoid())
        self.projection = nn.Linear(hidden_size, size)

    def forward(self, encoder: Encoder, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        return self.pool(early_states(encoder, input_ids, attention_mask, token_type_ids), attention_mask.sum(dim=1))

    def pool(self, states: Tensor, lengths: Tensor) -> Tensor:
        standardized = (states - self.mean) / self.spread
        weights = self.importance(standardized).float()
        total = _sum_each(weights, lengths)
        return self.projection(_sum_each(standardized * weights, lengths) / total) * total


class WordPooling(nn.Module):
    """A weighted sum of the tokens' embeddings. It needs no training, so it suits any encoder.

    Frequent tokens count for less (smooth inverse frequency). The embeddings are centred and partly whitened, because
    a few directions that all words share would otherwise decide every cosine.
    """

    def __init__(self, encoder: Encoder, tokenizer: Tokenizer) -> None:
        super().__init__()
        table = encoder.transformer.get_input_embeddings().weight
        shares = _token_shares(tokenizer, len(table)).to(table.device)
        self.size = table.shape[1]
        self.weights = nn.Buffer(_HALF_WEIGHT / (_HALF_WEIGHT + shares))
        seen, influence = table[shares > 0].float(), (shares * self.weights)[shares > 0]
        self.mean = nn.Buffer(influence @ seen / influence.sum())
        variances, axes = torch.linalg.eigh(seen.T.cov(correction=0, aweights=influence))
        self.whitening = nn.Buffer(axes * (variances + variances.mean()).rsqrt() @ axes.T)

    def forward(self, encoder: Encoder, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        ids = input_ids[attention_mask.bool()]
        whitened = (encoder.transformer.get_input_embeddings()(ids) - self.mean) @ self.whitening
        return _sum_each(functional.normalize(whitened) * self.weights[ids, None], attention_mask.sum(dim=1))


def _token_shares(tokenizer: Tokenizer, vocabulary_size: int) -> Tensor:
    """How often each token occurs for each word of English text, as estimated from the dictionary's word counts."""
    counts = word_counts()
    spellings = {f" {word}": counts[word] for word in nlargest(_COUNTED_WORDS, counts, counts.__getitem__)}
    total = sum(spellings.values())
    # The dictionary has no punctuation, so each mark is counted like the most frequent word.
    marks = [space + mark for mark in string.punctuation for space in ("", " ")]
    spellings |= dict.fromkeys(marks, max(spellings.values()))
    tokens = Counter[int]()
    for count, encoding in zip(spellings.values(), tokenizer.backend.encode_batch_fast([*spellings]), strict=True):
        for token in encoding.ids:
            tokens[token] += count
    return torch.tensor([tokens[token] / total for token in range(vocabulary_size)])


def pooling_file(folder: Path, encoder_id: str) -> Path:
    return folder / f"{encoder_id.replace('/', '--')}.safetensors"


def load_pooling(model: GroundedBERTModel) -> LearnedPooling | WordPooling:
    """The pooling that is shipped for this model's hub encoder, and otherwise the one that needs no training."""
    if model.config.encoder and (file := pooling_file(SHIPPED_POOLINGS, model.config.encoder.id)).is_file():
        weights = load_file(file)
        pooling = LearnedPooling(*weights["projection.weight"].shape)
        pooling.load_state_dict(weights)
        return pooling
    return WordPooling(model.encoder, model.tokenizer)

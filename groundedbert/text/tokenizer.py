"""Turning text into token ids. Training and serving both use this, and it does not import transformers."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from weakref import WeakValueDictionary

import numpy as np
import tokenizers
from numpy.typing import NDArray

from groundedbert.errors import InputError
from groundedbert.tasks.task import Texts
from groundedbert.text.normalize import normalize

TOKENIZER_FILE = "tokenizer.json"
_CHARACTERS_PER_TOKEN = 4


@dataclass(frozen=True, slots=True)
class Tokens:
    ids: list[int]
    type_ids: list[int]
    truncated: bool = False

    def __len__(self) -> int:
        return len(self.ids)


class Batch(NamedTuple):
    """The model's three arguments, in order. Each has a row for each input, padded on the right to the longest."""

    input_ids: NDArray[np.int64]
    attention_mask: NDArray[np.int64]
    token_type_ids: NDArray[np.int64]


@dataclass(frozen=True)
class Tokenizer:
    backend: tokenizers.Tokenizer
    max_length: int
    pad_id: int
    normalize_text: bool

    @classmethod
    def from_backend(cls, backend: tokenizers.Tokenizer, max_length: int, pad_id: int, normalize_text: bool) -> Self:
        """Wraps a copy of `backend` that reads a typed special token, such as "[SEP]", as ordinary text."""
        spec = json.loads(backend.to_str()) | {"truncation": None, "padding": None}
        special = {token["content"] for token in spec["added_tokens"] if token["special"]}
        if spec["model"]["type"] == "Unigram":
            # DeBERTa's special tokens are also in its vocabulary. With a space in front, no typed word matches them.
            vocab = spec["model"]["vocab"]
            spec["model"]["vocab"] = [[f" {piece}" if piece in special else piece, score] for piece, score in vocab]
            # Added tokens that lie past the vocabulary are numbered by their order, so none of those may be removed.
            spec["added_tokens"] = [t for t in spec["added_tokens"] if not t["special"] or t["id"] >= len(vocab)]
        return cls(tokenizers.Tokenizer.from_str(json.dumps(spec)), max_length, pad_id, normalize_text)

    def __post_init__(self) -> None:
        self.backend.encode_special_tokens = True

    def save(self, folder: Path) -> None:
        self.backend.save(str(folder / TOKENIZER_FILE), pretty=False)
        settings = {"max_length": self.max_length, "pad_id": self.pad_id, "normalize_text": self.normalize_text}
        (folder / "tokenizer_settings.json").write_text(json.dumps(settings))

    @staticmethod
    def load(folder: Path) -> "Tokenizer":
        """Models with the same tokenizer share one object, because DeBERTa's vocabulary takes 100 MB."""
        spec, settings = ((folder / name).read_bytes() for name in (TOKENIZER_FILE, "tokenizer_settings.json"))
        key = hashlib.sha256(spec + settings).digest()
        tokenizer = _loaded.get(key) or Tokenizer(tokenizers.Tokenizer.from_buffer(spec), **json.loads(settings))
        return _loaded.setdefault(key, tokenizer)

    def encode(self, texts: Texts, truncate: bool = False, fields: Sequence[str] = ("text", "text")) -> Tokens:
        """One input's ids. `truncate` cuts the end of the first text, never the second. Errors name the `fields`."""
        parts, room = self._tokenize(texts)
        if (excess := sum(map(len, parts)) - room) > 0:
            count = f"The input is {self.max_length + excess} tokens long, and the limit is {self.max_length}."
            if excess >= len(parts[0]):
                raise InputError(f"{count} Shorten the {fields[1]}, which is never cut.", "too_long", fields[1])
            if not truncate:
                raise InputError(f"{count} Shorten the {fields[0]}, or ask to truncate it.", "too_long", fields[0])
            parts[0].truncate(len(parts[0]) - excess)
        return self._join(parts, truncated=excess > 0)

    def encode_to_fit(self, texts: Texts) -> Tokens:
        """One example's ids, for training and scoring. No length is refused: of a pair, the longer text is cut."""
        parts, room = self._tokenize(texts)
        if len(parts) == 2:
            parts[1].truncate(max(room - len(parts[0]), room // 2))
        parts[0].truncate(room - sum(map(len, parts[1:])))
        return self._join(parts)

    def fits(self, texts: Texts) -> bool:
        parts, room = self._tokenize(texts)
        return sum(map(len, parts)) <= room

    def _tokenize(self, texts: Texts) -> tuple[list[tokenizers.Encoding], int]:
        """Each text's tokens, and how many tokens fit beside the special ones that the model needs around them."""
        prepared = map(normalize, texts) if self.normalize_text else texts
        parts = [self.backend.encode(text, add_special_tokens=False) for text in prepared]
        return parts, self.max_length - self.backend.num_special_tokens_to_add(len(texts) > 1)

    def _join(self, parts: Sequence[tokenizers.Encoding], truncated: bool = False) -> Tokens:
        encoding = self.backend.post_process(parts[0], parts[1] if len(parts) == 2 else None)
        return Tokens(encoding.ids, encoding.type_ids, truncated)

    def encode_short(self, inputs: Sequence[Texts]) -> dict[Texts, Tokens]:
        """A faster `encode` for many inputs, on all cores. Any that may be over the limit is left out of the result."""
        short = [texts for texts in inputs if sum(map(len, texts)) <= _CHARACTERS_PER_TOKEN * self.max_length]
        prepared = (tuple(map(normalize, texts)) if self.normalize_text else texts for texts in short)
        encodings = self.backend.encode_batch_fast([texts if len(texts) > 1 else texts[0] for texts in prepared])
        pairs = zip(short, encodings, strict=True)
        return {texts: Tokens(each.ids, each.type_ids) for texts, each in pairs if len(each) <= self.max_length}

    def pad(self, inputs: Sequence[Tokens]) -> Batch:
        shape = len(inputs), max(map(len, inputs))
        batch = Batch(np.full(shape, self.pad_id, np.int64), np.zeros(shape, np.int64), np.zeros(shape, np.int64))
        for row, tokens in enumerate(inputs):
            batch.input_ids[row, : len(tokens)] = tokens.ids
            batch.attention_mask[row, : len(tokens)] = 1
            batch.token_type_ids[row, : len(tokens)] = tokens.type_ids
        return batch


_loaded: WeakValueDictionary[bytes, Tokenizer] = WeakValueDictionary()

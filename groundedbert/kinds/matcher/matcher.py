"""Scoring a caption, and each of its words, against photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from PIL import Image
from torch import nn

from groundedbert.engines.devices import choose_device, has_native_bfloat16
from groundedbert.errors import CheckpointError
from groundedbert.kinds.matcher.results import Box, PhotoMatch, WordMatch
from groundedbert.modeling.captions_and_regions import Captions, Regions
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.loading import photo_encoder_of
from groundedbert.photos.decoding import decode, open_photo
from groundedbert.text.checks import check_text
from groundedbert.text.language import check_english
from groundedbert.text.words import tokenized_words


class Matcher:
    def __init__(self, model: GroundedBERTModel, image_encoder: str | None = None, device: str | None = None) -> None:
        """It takes `model` over: the adapter is removed, and the encoder may lose precision."""
        self.grounding, self.device = model.require_grounding(), torch.device(choose_device(device))
        if not model.config.scores_words:
            raise CheckpointError(
                "ViLBERT scores no single words, nor does a model whose whole encoder was fine-tuned."
            )
        if model.config.adapter:
            model.encoder.transformer = model.encoder.transformer.unload()
            model.config = model.config.replace(adapter=False)
        self.model = model.freeze().to(self.device)
        self.photo_encoder = photo_encoder_of(self.grounding.config, image_encoder).to(self.device)
        self.is_bfloat16 = has_native_bfloat16(self.device.type)
        for layer in (*model.encoder.modules(), *self.photo_encoder.modules()):
            if self.is_bfloat16 and isinstance(layer, nn.Linear | nn.Conv2d):
                layer.bfloat16()

    @classmethod
    def load(cls, name_or_path: str | Path, image_encoder: str | None = None, device: str | None = None) -> Self:
        """Fetches the image encoder if need be. `image_encoder` says where it is, if the checkpoint does not."""
        return cls(GroundedBERTModel.from_pretrained(name_or_path), image_encoder, device)

    @torch.inference_mode()
    def match(self, caption: str, photos: Sequence[str | Path | Image.Image]) -> list[PhotoMatch]:
        """One result for each photo, in order."""
        check_english([check_text(caption, "caption")], ["caption"])
        tokens = self.model.tokenizer.encode((caption,), fields=("caption",))
        with self._autocast():
            states = self.model.caption_states([tokens])
        embedded = Captions(self.grounding.text(states.float()), torch.tensor([len(tokens)], device=self.device))
        words, matches = tokenized_words(self.model.tokenizer, caption), []
        shares = embedded.vectors.new_zeros(len(words), len(tokens))
        for row, word in zip(shares, words, strict=True):
            row[list(word.places)] = 1 / len(word.places)
        for source in photos:  # One by one, so that no photo's result can depend on the others.
            with self._autocast():
                found = self.photo_encoder([_opened(source)]).trimmed()
            photo, cross_modal = self.grounding.embed_photos(found), self.grounding.cross_modal
            scores = self.grounding.word_scores(embedded, photo)[:, 0]
            attention = shares @ cross_modal.box_attention(embedded, photo)[0, :, 1:] if cross_modal else shares[:, :0]
            rows = zip(words, (shares[:, 1:-1] @ scores).tolist(), attention.tolist(), strict=True)
            scored = tuple(WordMatch(word.text, score, tuple(row)) for word, score, row in rows)
            matches.append(PhotoMatch(float(scores.sum()) / max(1, len(scores)), scored, self._boxes(photo)))
        return matches

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.is_bfloat16)

    def _boxes(self, photo: Regions) -> tuple[Box, ...]:
        if not (names := self.photo_encoder.class_names):
            return ()
        confidences, classes = photo.classes[0, 1:].max(dim=-1)
        rows = zip(photo.boxes[0, 1:].tolist(), classes.tolist(), confidences.tolist(), strict=True)
        return tuple(
            Box(left, top, right, bottom, names[kind], sure) for (left, top, right, bottom), kind, sure in rows
        )


def _opened(photo: str | Path | Image.Image) -> Image.Image:
    return decode(photo, "The image") if isinstance(photo, Image.Image) else open_photo(Path(photo), str(photo))

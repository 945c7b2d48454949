"""Whether a detector finds COCO's objects, and whether a word that names one attends to it."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor
from torchvision.ops import box_iou

from groundedbert.data.datasets.captions import Photo
from groundedbert.data.datasets.objects import Annotated
from groundedbert.errors import DataError
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.captions_and_regions import Regions
from groundedbert.text.words import TokenizedWord, tokenized_words

_SAME_OBJECT = 0.5
"""Two boxes are on the same object if their intersection is at least this share of their union."""
_LARGE = 0.01
_PERSONS = "man men woman women boy boys girl girls child children kid kids people lady guy".split()


@torch.no_grad()
def box_scores(
    pairs: Pairs, photos: Sequence[Photo], objects: Mapping[str, Sequence[Annotated]], class_names: Sequence[str]
) -> dict[str, float]:
    """Percentages. A word hits if the box that it attends to most is on an object of the kind that it names.

    The baselines choose a box at random, by the detector's confidence, and by the caption's other words' attention.
    """
    model = pairs.model
    cross_modal = model.require_grounding().require_cross_modal()
    detections: list[tuple[bool, bool]] = []
    mentions: list[tuple[float, ...]] = []
    for index, photo in enumerate(photos):
        if not (annotated := objects.get(photo.path.name)):
            continue
        found = pairs.photos[[index]].trimmed()
        truth = found.boxes.new_tensor([each.box for each in annotated])
        overlaps = box_iou(truth, found.boxes[0, 1:]) >= _SAME_OBJECT
        detections += _detections(annotated, overlaps, found, class_names)
        captions = pairs.embed_captions(pairs.captions_of([index]))
        attention = cross_modal.box_attention(captions, model.require_grounding().embed_photos(found))[..., 1:]
        for caption, rows in zip(photo.captions, attention, strict=True):
            mentions += _mentions(tokenized_words(model.tokenizer, caption), rows, annotated, overlaps)
    if not mentions:
        raise DataError("No caption names an object that is annotated in its photo.")
    titles = ("attention", "chance", "most confident box", "other words")
    shares = dict(zip(titles, zip(*mentions, strict=True), strict=True))
    shares |= dict(zip(("objects found", "and named"), zip(*detections, strict=True), strict=False))
    counts = {"mentions": len(mentions), "objects": len(detections)}
    return {title: round(100 * fmean(values), 1) for title, values in shares.items()} | counts


def _detections(
    annotated: Sequence[Annotated], overlaps: Tensor, found: Regions, class_names: Sequence[str]
) -> Iterator[tuple[bool, bool]]:
    """For each object that fills at least 1% of the photo: whether a box is on it, and whether one has its class."""
    names = [class_names[index] for index in found.classes[0, 1:].argmax(dim=-1).tolist()]
    for each, row in zip(annotated, overlaps.tolist(), strict=True):
        left, top, right, bottom = each.box
        if (right - left) * (bottom - top) >= _LARGE:
            yield any(row), any(is_on and name == each.name for is_on, name in zip(row, names, strict=True))


def _mentions(
    words: Sequence[TokenizedWord], attention: Tensor, annotated: Sequence[Annotated], overlaps: Tensor
) -> Iterator[tuple[float, ...]]:
    for name in dict.fromkeys(each.name for each in annotated):
        named = naming(name, [word.text.lower() for word in words])
        if named:
            right = overlaps[[each.name == name for each in annotated]].any(dim=0).float()
            own = [place for index in named for place in words[index].places]
            others = [place for word in words for place in word.places if place not in own]
            chosen = (right[attention[places].sum(dim=0).argmax()] for places in (own, others))
            hit, others_hit = map(float, chosen)
            yield hit, float(right.mean()), float(right[0]), others_hit


def naming(name: str, words: Sequence[str]) -> range:
    """The places of the first words that spell a class's name or its plural. "Hot dog" does not name a dog."""
    *start, last = name.split()
    endings = {last, f"{last}s", f"{last}es", *(_PERSONS if name == "person" else ())}
    for end, word in enumerate(words):
        before = list(words[max(0, end - max(1, len(start))) : end])
        if word in endings and (before == start if start else before not in (["hot"], ["teddy"])):
            return range(end - len(start), end + 1)
    return range(0)

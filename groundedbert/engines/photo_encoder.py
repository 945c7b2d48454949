"""A photo encoder on an engine, for every kind of model that reads photos. Importing this loads no torch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from groundedbert.engines.batching import Batched
from groundedbert.engines.loading import LoadedNetwork
from groundedbert.engines.network import Network
from groundedbert.engines.scheduler import MakeScheduler
from groundedbert.errors import EngineError
from groundedbert.modeling.vision.loading import Source
from groundedbert.photos.pixels import as_pixels

_HELD_AT_ONCE = 16


@dataclass(frozen=True)
class PhotoRegions:
    """One photo's `Regions` as arrays, with a row for each region. The first region is the whole photo."""

    features: NDArray[np.float32]
    boxes: NDArray[np.float32]
    classes: NDArray[np.float32]


def photo_network(source: Source, grid: int = 0, boxes: int = 0) -> Network:
    """With `boxes`, the most that it may find, the encoder is an object detector."""
    return Network("groundedbert.engines.photo_network:photo_encoder", source, (grid, boxes), full_precision=boxes > 0)


class LoadedPhotoEncoder:
    """Each photo is a batch of its own, so that its result cannot depend on other photos."""

    def __init__(self, network: LoadedNetwork) -> None:
        self.engine = network.engine
        self.width: int = network.facts["width"]
        self.class_names: Sequence[str] = network.facts["class_names"]
        # A photo counts as more than a full batch. A scheduler therefore runs it in a lane, where it yields to text.
        budget = self.engine.batch_tokens
        self._batched = Batched(partial(_encode, network), budget, self.engine.lanes, size=lambda _photo: budget + 1)
        self._each: Callable[[Sequence[Image.Image]], list[PhotoRegions | None]] = self._batched.each

    def schedule(self, make_scheduler: MakeScheduler) -> None:
        self._each = make_scheduler(self._batched, [Image.new("RGB", (1, 1))]).each

    def __call__(self, photos: Iterable[Image.Image]) -> Iterator[PhotoRegions]:
        """`photos` are decoded already. They are read a few at a time, so there may be any number of them."""
        remaining = iter(photos)
        while some := list(islice(remaining, _HELD_AT_ONCE)):
            for regions in self._each(some):
                if regions is None:
                    raise EngineError
                yield regions


def _encode(network: LoadedNetwork, photos: Sequence[Image.Image], alone: bool) -> list[PhotoRegions]:
    (packed,) = network.engine({"pixels": as_pixels(photos, network.facts["side"])}, alone)["regions"]
    parts = np.split(packed, [network.facts["width"], network.facts["width"] + 4], axis=1)
    is_used = parts[1].any(axis=1)
    return [PhotoRegions(*(part[is_used] for part in parts))]

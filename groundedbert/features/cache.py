"""The frozen encoders' features for photos and captions, in memory-mapped files under the home folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor

from groundedbert.engines.accelerator import running
from groundedbert.engines.batching import Batched, In
from groundedbert.modeling.captions_and_regions import Regions
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.tensors import batch_tokens
from groundedbert.modeling.vision.encoder import PhotoEncoder
from groundedbert.paths import home
from groundedbert.photos.decoding import open_photo
from groundedbert.text.tokenizer import Tokens

_PHOTOS_AT_ONCE = 8


@dataclass(frozen=True)
class PhotoFeatures:
    packed: NDArray[np.float16]
    width: int
    device: torch.device

    def __getitem__(self, photos: Sequence[int] | NDArray[np.int64]) -> Regions:
        return Regions.unpack(torch.from_numpy(self.packed[photos]).to(self.device).float(), self.width)


@dataclass(frozen=True)
class CaptionFeatures:
    states: NDArray[np.float16]
    """The grounding module's input for every caption's tokens, end to end."""
    bounds: NDArray[np.int64]
    """Caption i has the tokens from bounds[i] up to bounds[i + 1]."""

    def __getitem__(self, caption: int) -> NDArray[np.float16]:
        return self.states[self.bounds[caption] : self.bounds[caption + 1]]


def cache_photos(encoder: PhotoEncoder, paths: Sequence[Path]) -> PhotoFeatures:
    def compute(batch: Sequence[Path], _alone: bool) -> Tensor:
        return encoder([open_photo(path, str(path)) for path in batch]).pack()[:, None]

    shape = len(paths), encoder.regions, encoder.width + 4 + len(encoder.class_names)
    key = fingerprint(_identity(encoder), shape, [(str(path.resolve()), path.stat().st_mtime_ns) for path in paths])
    with running(encoder) as device:
        batched = Batched(compute, _PHOTOS_AT_ONCE, size=lambda _path: 1)
        packed = _cached("Photos", key, shape, batched, paths, np.arange(len(paths) + 1))
    return PhotoFeatures(packed, encoder.width, device)


def cache_captions(model: GroundedBERTModel, inputs: Sequence[Tokens]) -> CaptionFeatures:
    def compute(batch: Sequence[Tokens], _alone: bool) -> Sequence[Tensor]:
        return model.caption_states(batch).split(list(map(len, batch)))

    bounds = np.cumsum([0, *map(len, inputs)])
    shape = int(bounds[-1]), model.require_grounding().config.layers * model.encoder.config.hidden_size
    key = fingerprint(_identity(model.encoder), shape, [tokens.ids for tokens in inputs])
    with running(model) as device:
        states = _cached("Captions", key, shape, Batched(compute, batch_tokens(device)), inputs, bounds)
    return CaptionFeatures(states, bounds)


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _identity(encoder: torch.nn.Module) -> list[list[float]]:
    """A sample of each weight, which tells encoders apart wherever they were loaded from."""
    weights = (weight.flatten() for name, weight in encoder.named_parameters() if "lora_" not in name)
    return [weight[:: max(1, len(weight) // 16)].tolist() for weight in weights]


def _cached(
    title: str,
    key: str,
    shape: tuple[int, ...],
    batched: Batched[In, Tensor],
    inputs: Sequence[In],
    bounds: NDArray[np.int64],
) -> NDArray[np.float16]:
    """An array on disk, in which input i has the rows from bounds[i] up to bounds[i + 1].

    A second file marks the inputs that are done, so that a run carries on where an earlier one stopped.
    """
    file = home() / "features" / f"{title.lower()}-{key}.npy"
    progress = file.with_suffix(".filled")
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):  # Runs that share an encoder may start side by side.
        resumes = file.exists() and progress.exists() and progress.stat().st_size == len(inputs)
        done = np.memmap(progress, np.bool_, "r+" if resumes else "w+", shape=len(inputs))
        array = np.lib.format.open_memmap(file, "r+" if done.any() else "w+", np.float16, shape)
        missing = np.flatnonzero(~done).tolist()
        for place, features in batched.as_finished([inputs[index] for index in missing], title):
            index = missing[place]
            array[bounds[index] : bounds[index + 1]] = features.to("cpu", torch.float16).numpy()
            done[index] = True
    array.flush()
    return np.asarray(array)

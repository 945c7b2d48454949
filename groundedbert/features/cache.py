"""The frozen encoders' features for photos and captions, computed once and kept on disk."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate import Accelerator
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from groundedbert.engines.accelerator import ready_for_autocast
from groundedbert.engines.batching import group_by_length
from groundedbert.modeling.captions_and_regions import Regions
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.vision.encoder import PhotoEncoder
from groundedbert.paths import home
from groundedbert.photos.decoding import open_photo
from groundedbert.text.tokenizer import Tokens

_PHOTOS_AT_ONCE = 8
_TOKENS_AT_ONCE = 1024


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


@torch.no_grad()
def cache_photos(accelerator: Accelerator, encoder: PhotoEncoder, paths: Sequence[Path]) -> PhotoFeatures:
    files = [(str(path.resolve()), path.stat().st_mtime_ns) for path in paths]
    groups = [range(len(paths))[start : start + _PHOTOS_AT_ONCE] for start in range(0, len(paths), _PHOTOS_AT_ONCE)]

    def compute(group: Sequence[int]) -> tuple[Sequence[int], Tensor]:
        photos = [open_photo(paths[index], str(paths[index])) for index in group]
        with accelerator.autocast():
            return group, encoder(photos).pack()

    encoder.to(accelerator.device)
    shape = len(paths), encoder.regions, encoder.width + 4 + len(encoder.class_names)
    key = fingerprint(_identity(encoder), shape, files)
    with ready_for_autocast(accelerator, encoder):
        return PhotoFeatures(_cached("Photos", key, shape, groups, compute), encoder.width, accelerator.device)


@torch.no_grad()
def cache_captions(accelerator: Accelerator, model: GroundedBERTModel, inputs: Sequence[Tokens]) -> CaptionFeatures:
    lengths = [len(tokens) for tokens in inputs]
    bounds = np.cumsum([0, *lengths])

    def compute(group: Sequence[int]) -> tuple[Sequence[int], Tensor]:
        with accelerator.autocast():
            states = model.caption_states([inputs[index] for index in group])
        return [row for index in group for row in range(bounds[index], bounds[index + 1])], states

    model.to(accelerator.device).eval()
    shape = int(bounds[-1]), model.require_grounding().config.layers * model.encoder.config.hidden_size
    key = fingerprint(_identity(model.encoder), shape, [tokens.ids for tokens in inputs])
    groups = list(group_by_length(lengths, _TOKENS_AT_ONCE))
    with ready_for_autocast(accelerator, model.encoder):
        return CaptionFeatures(_cached("Captions", key, shape, groups, compute), bounds)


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
    groups: Sequence[Sequence[int]],
    compute: Callable[[Sequence[int]], tuple[Sequence[int], Tensor]],
) -> NDArray[np.float16]:
    """An array on disk, filled group by group from wherever an earlier run stopped."""
    file = home() / "features" / f"{title.lower()}-{key}.npy"
    progress = file.with_suffix(".done")
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):  # Runs that share an encoder may start side by side.
        done = progress.stat().st_size if progress.exists() and file.exists() else 0
        array = np.lib.format.open_memmap(file, mode="r+" if done else "w+", dtype=np.float16, shape=shape)
        with progress.open("ab" if done else "wb", buffering=0) as marks:
            for group in tqdm(groups[done:], desc=title, initial=done, total=len(groups), mininterval=1):
                rows, features = compute(group)
                array[list(rows)] = features.to("cpu", torch.float16).numpy()
                marks.write(b".")
    array.flush()
    return np.asarray(array)

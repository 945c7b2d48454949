"""The frozen encoders' features for captioned photos, computed once and kept on disk."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
import torch
from accelerate import Accelerator
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor
from tqdm import tqdm

from groundedbert.batching import group_by_length
from groundedbert.data.captions import Photo
from groundedbert.engines.torch_engine import as_tensors
from groundedbert.modeling.images import ImageEncoder
from groundedbert.modeling.model import GroundedBERT
from groundedbert.paths import home
from groundedbert.training.loop import fingerprint, ready_for_autocast

_PHOTOS_AT_ONCE = 16
_TOKENS_AT_ONCE = 1024


@dataclass(frozen=True)
class Features:
    images: NDArray[np.float16]
    """[photos, width]"""
    tokens: NDArray[np.float16]
    """The grounding module's input for every caption's tokens, end to end."""
    bounds: NDArray[np.int64]
    """Caption i has the tokens from bounds[i] up to bounds[i + 1]."""
    photo_of: NDArray[np.int64]

    def captions(self, indices: Sequence[int], device: torch.device) -> tuple[Tensor, Tensor]:
        """These captions' tokens end to end, and each one's length."""
        pieces = [self.tokens[self.bounds[index] : self.bounds[index + 1]] for index in indices]
        lengths = torch.tensor([len(piece) for piece in pieces], device=device)
        return torch.from_numpy(np.concatenate(pieces)).to(device).float(), lengths

    def photos(self, indices: NDArray[np.int64], device: torch.device) -> Tensor:
        return torch.from_numpy(self.images[indices]).to(device).float()


@torch.no_grad()
def cache_features(
    accelerator: Accelerator, model: GroundedBERT, image_encoder: ImageEncoder, photos: Sequence[Photo]
) -> Features:
    """Captions go through the unadapted encoder, which is the one that the module was grounded on."""
    captions = [caption for photo in photos for caption in photo.captions]
    tokens, bounds = _token_features(accelerator, model, captions)
    photo_of = np.repeat(np.arange(len(photos)), [len(photo.captions) for photo in photos])
    return Features(_image_features(accelerator, image_encoder, photos), tokens, bounds, photo_of)


def _image_features(accelerator: Accelerator, encoder: ImageEncoder, photos: Sequence[Photo]) -> NDArray[np.float16]:
    files = [(str(photo.path.resolve()), photo.path.stat().st_mtime_ns) for photo in photos]
    groups = [range(len(photos))[start : start + _PHOTOS_AT_ONCE] for start in range(0, len(photos), _PHOTOS_AT_ONCE)]

    def compute(group: Sequence[int]) -> tuple[Sequence[int], Tensor]:
        with accelerator.autocast():
            return group, encoder([photos[index].path for index in group])

    encoder.to(accelerator.device)
    return _cached("Photos", fingerprint(_identity(encoder), files), (len(photos), encoder.width), groups, compute)


def _token_features(
    accelerator: Accelerator, model: GroundedBERT, captions: list[str]
) -> tuple[NDArray[np.float16], NDArray[np.int64]]:
    grounding = model.require_grounding()
    inputs = [model.tokenizer.encode((caption,), truncate=True) for caption in captions]
    lengths = [len(tokens) for tokens in inputs]
    bounds = np.cumsum([0, *lengths])

    def compute(group: Sequence[int]) -> tuple[Sequence[int], Tensor]:
        batch = as_tensors(model.tokenizer.pad([inputs[index] for index in group]), accelerator.device)
        with accelerator.autocast():
            joined = grounding.join(model.encoder(*batch, first_only=False))
        return [row for index in group for row in range(bounds[index], bounds[index + 1])], joined

    model.to(accelerator.device).eval()
    shape = int(bounds[-1]), grounding.config.layers * model.encoder.config.hidden_size
    key = fingerprint(_identity(model.encoder), shape, [tokens.ids for tokens in inputs])
    with ExitStack() as context:
        if model.config.adapter:
            context.enter_context(model.encoder.transformer.disable_adapter())
        context.enter_context(ready_for_autocast(accelerator, model.encoder))
        return _cached("Captions", key, shape, list(group_by_length(lengths, _TOKENS_AT_ONCE)), compute), bounds


def _identity(encoder: torch.nn.Module) -> list[list[float]]:
    """A sample of each weight, which tells encoders apart wherever they were loaded from."""
    weights = (weight.flatten() for name, weight in encoder.named_parameters() if "lora_" not in name)
    return [weight[:: max(1, len(weight) // 16)].tolist() for weight in weights]


def _cached(
    title: str,
    key: str,
    shape: tuple[int, int],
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

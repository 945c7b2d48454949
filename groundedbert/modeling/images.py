"""The frozen image encoder that grounding learns from."""

from collections.abc import Sequence
from pathlib import Path

import torch
from PIL import Image, ImageOps
from torch import Tensor, nn
from torchvision.transforms import v2
from transformers import AutoImageProcessor, AutoModel

from groundedbert.errors import CheckpointError, DataError
from groundedbert.modeling.pretrained import quiet_transformers

_SIDE = 224


class ImageEncoder(nn.Module):
    """A vision Transformer, such as DINOv2. A photo's features are its [CLS] state ‖ the mean of its patches."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        try:
            with quiet_transformers():
                self.transformer = AutoModel.from_pretrained(folder, dtype=torch.float32, trust_remote_code=False)
                processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
            self.width = 2 * self.transformer.config.hidden_size
        except (OSError, ValueError, AttributeError) as error:
            raise CheckpointError(
                f"Cannot load the image encoder, which must be a vision Transformer: {error}"
            ) from error
        # Squashed, not cropped: a caption may name something at the edge.
        self.prepare = v2.Compose(
            [
                v2.Resize((_SIDE, _SIDE), interpolation=v2.InterpolationMode.BICUBIC),
                v2.ToImage(),
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize(processor.image_mean, processor.image_std),
            ]
        )
        self.eval().requires_grad_(False)

    def forward(self, photos: Sequence[Path]) -> Tensor:
        pixels = torch.stack([self.prepare(_open(photo)) for photo in photos]).to(self.transformer.device)
        states = self.transformer(pixel_values=pixels).last_hidden_state
        return torch.cat([states[:, 0], states[:, 1:].mean(dim=1)], dim=-1)


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except (OSError, Image.DecompressionBombError) as error:
        raise DataError(f"Cannot read the photo {path}: {error}") from error

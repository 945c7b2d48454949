"""What the photo encoders share."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms.v2.functional import pil_to_tensor

from groundedbert.modeling.captions_and_regions import Regions


class PhotoEncoder(nn.Module):
    side: int
    width: int
    regions: int
    class_names: tuple[str, ...] = ()

    def forward(self, photos: Sequence[Image.Image]) -> Regions:
        """Photos are squashed to a square, not cropped: a caption may name something at the edge."""
        squares = (photo.resize((self.side, self.side), Image.Resampling.BICUBIC) for photo in photos)
        return self.encode(torch.stack(list(map(pil_to_tensor, squares))).to(next(self.parameters()).device) / 255)

    def encode(self, pixels: Tensor) -> Regions:
        raise NotImplementedError

"""The base class of the photo encoders."""

from collections.abc import Sequence

import torch
from PIL import Image
from torch import Tensor, nn

from groundedbert.modeling.captions_and_regions import Regions
from groundedbert.photos.pixels import as_pixels


class PhotoEncoder(nn.Module):
    side: int
    """Photos are resized to a square of this many pixels a side."""
    width: int
    """The number of features that a region has."""
    regions: int
    """The most regions that a photo has."""
    class_names: tuple[str, ...] = ()

    def forward(self, photos: Sequence[Image.Image]) -> Regions:
        return self.encode(torch.from_numpy(as_pixels(photos, self.side)).to(next(self.parameters()).device))

    def encode(self, pixels: Tensor) -> Regions:
        """This is also traced into a graph for serving, so it must not branch on a tensor's values."""
        raise NotImplementedError

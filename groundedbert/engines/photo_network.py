"""A photo encoder as a network, in torch. `photo_encoder.py` runs it."""

from PIL import Image
from torch import Tensor, nn

from groundedbert.engines.network import Definition
from groundedbert.modeling.vision.encoder import PhotoEncoder
from groundedbert.modeling.vision.loading import Source, load_photo_encoder, place_of
from groundedbert.photos.pixels import as_pixels


class _Regions(nn.Module):
    def __init__(self, encoder: PhotoEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, pixels: Tensor) -> Tensor:
        return self.encoder.encode(pixels).pack()


def photo_encoder(source: Source, grid: int, boxes: int) -> Definition:
    encoder = load_photo_encoder(place_of(source), grid, boxes)
    pixels = as_pixels([Image.radial_gradient("L").convert("RGB")], encoder.side)
    facts = {"side": encoder.side, "width": encoder.width, "class_names": encoder.class_names}
    return Definition(_Regions(encoder), {"pixels": pixels}, {"pixels": pixels.shape}, ("regions",), facts=facts)

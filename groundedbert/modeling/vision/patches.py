"""A vision Transformer, such as DINOv2, as a photo encoder."""

from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.transforms import v2
from transformers import AutoImageProcessor, AutoModel

from groundedbert.errors import CheckpointError
from groundedbert.modeling.captions_and_regions import WHOLE, Regions
from groundedbert.modeling.pretrained import quiet_transformers
from groundedbert.modeling.vision.encoder import PhotoEncoder


class PatchEncoder(PhotoEncoder):
    """The regions are the whole photo and the cells of a grid.

    A region's features are the [CLS] state, followed by the mean state of the region's patches.
    """

    side = 224

    def __init__(self, folder: Path, grid: int) -> None:
        super().__init__()
        try:
            with quiet_transformers():
                self.transformer = AutoModel.from_pretrained(folder, dtype=torch.float32, trust_remote_code=False)
                processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
            self.width = 2 * self.transformer.config.hidden_size
            self.patches_a_side = self.side // self.transformer.config.patch_size
        except (OSError, ValueError, AttributeError) as error:
            raise CheckpointError(
                f"Cannot load the image encoder, which must be a vision Transformer: {error}"
            ) from error
        self.normalize = v2.Normalize(processor.image_mean, processor.image_std)
        self.grid, self.regions = grid, 1 + grid**2
        self.eval().requires_grad_(False)

    def encode(self, pixels: Tensor) -> Regions:
        states = self.transformer(pixel_values=self.normalize(pixels)).last_hidden_state.float()
        pooled, grid = [states[:, 1:].mean(dim=1, keepdim=True)], self.grid
        if grid:
            patches = states[:, -(self.patches_a_side**2) :].transpose(-1, -2).unflatten(2, (self.patches_a_side, -1))
            pooled.append(functional.adaptive_avg_pool2d(patches, grid).flatten(2).transpose(-1, -2))
        features = torch.cat([states[:, :1].expand(-1, self.regions, -1), torch.cat(pooled, dim=1)], dim=-1)
        cells = [(x / grid, y / grid, (x + 1) / grid, (y + 1) / grid) for y in range(grid) for x in range(grid)]
        return Regions(features, states.new_tensor([WHOLE, *cells]).expand(len(pixels), -1, -1), features[..., :0])

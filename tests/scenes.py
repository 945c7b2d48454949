"""Photos of four coloured quarters, each of which stands for a thing, and a detector that reads the colours."""

import itertools
import json
import random

import torch
from PIL import Image
from torch.nn import functional
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from groundedbert.checkpoints.config import CheckpointConfig, GroundingConfig
from groundedbert.modeling.captions_and_regions import WHOLE, Regions
from groundedbert.modeling.model import GroundedBERTModel
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.modeling.vision.encoder import PhotoEncoder
from tests.tiny import COLOURS

QUARTERS = [(x / 2, y / 2, (x + 1) / 2, (y + 1) / 2) for y in range(2) for x in range(2)]
SIDE = 16


def paint(things):
    photo = Image.new("RGB", (SIDE, SIDE))
    for thing, box in zip(things, QUARTERS, strict=True):
        photo.paste(COLOURS[thing], tuple(int(SIDE * edge) for edge in box))
    return photo


class QuarterDetector(PhotoEncoder):
    side, width, regions, class_names = SIDE, len(COLOURS), 6, tuple(COLOURS)

    def __init__(self):
        super().__init__()
        palette = [Image.new("RGB", (1, 1), colour).getpixel((0, 0)) for colour in COLOURS.values()]
        self.palette = torch.nn.Parameter(torch.tensor(palette) / 255, requires_grad=False)

    def encode(self, pixels):
        colours = functional.adaptive_avg_pool2d(pixels, 2).flatten(2).mT
        things = functional.one_hot(torch.cdist(colours, self.palette[None]).argmin(-1), self.width).float()
        features = functional.pad(torch.cat([things.mean(1, keepdim=True), things], dim=1), (0, 0, 0, 1))
        return Regions(features, torch.tensor([WHOLE, *QUARTERS, (0, 0, 0, 0)]).expand(len(pixels), -1, -1), features)


def save_scenes(folder):
    """In COCO's layout, as the split `val`: every four of the six things, in random places."""
    chance, photos, captions, boxes = random.Random(0), [], [], []
    (folder / "val2017").mkdir(parents=True)
    for index, chosen in enumerate(itertools.combinations(COLOURS, 4)):
        things = chance.sample(chosen, 4)
        paint(things).save(folder / f"val2017/{index}.png")
        photos.append({"id": index, "file_name": f"{index}.png", "width": SIDE, "height": SIDE})
        captions += [{"image_id": index, "caption": " ".join(chance.sample(things, 4))} for _ in range(8)]
        for thing, (left, top, _, _) in zip(things, QUARTERS, strict=True):
            boxes.append(
                {
                    "image_id": index,
                    "category_id": list(COLOURS).index(thing),
                    "bbox": [SIDE * left, SIDE * top, SIDE / 2, SIDE / 2],
                }
            )
    categories = [{"id": index, "name": thing} for index, thing in enumerate(COLOURS)]
    for name, annotations in {"captions": captions, "instances": boxes}.items():
        content = {"images": photos, "annotations": annotations, "categories": categories}
        (folder / f"{name}_val2017.json").write_text(json.dumps(content))
    return folder


def save_grounded(folder, encoder_folder, **settings):
    """A random checkpoint such as `ground` writes. It carries its text encoder."""
    torch.manual_seed(0)
    config = CheckpointConfig(grounding=GroundingConfig(dim=8, hidden_sizes=(16,), **settings), normalize_text=True)
    GroundedBERTModel(config, load_pretrained(encoder_folder)).save_pretrained(folder)
    return folder


def save_faster_rcnn(file):
    """Returns the model too. It has random weights, and torchvision's own choice of boxes."""
    torch.manual_seed(0)
    sizes = {"min_size": 480, "max_size": 480, "rpn_post_nms_top_n_test": 300, "box_score_thresh": 0}
    model = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, **sizes).eval()
    for name, weight in model.named_parameters():
        weight.data *= 0.1 if "bn3.weight" in name else 1  # Or the features grow until every softmax saturates.
    torch.save(model.state_dict(), file)
    return model

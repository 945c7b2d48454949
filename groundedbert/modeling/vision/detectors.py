"""Object detectors as photo encoders: DETR, and torchvision's Faster R-CNN."""

import pickle
from itertools import pairwise
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights
from torchvision import ops
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights, fasterrcnn_resnet50_fpn
from torchvision.transforms import v2
from transformers import AutoImageProcessor, DetrForObjectDetection
from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

from groundedbert.errors import CheckpointError
from groundedbert.modeling.captions_and_regions import WHOLE, Regions
from groundedbert.modeling.pretrained import quiet_transformers
from groundedbert.modeling.vision.encoder import PhotoEncoder

FEWEST_BOXES = 10
_CONFIDENT = 0.5
_SAME_BOX = 0.7


def choose_boxes(boxes: Tensor, confidence: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """The indices of the `most` best boxes, and whether each is used: the first ten are, and further confident ones.

    A near copy of a better box is passed over, which is called non-maximum suppression. Unlike torchvision's `nms`,
    this loop's results have a fixed shape, so it can be traced.
    """
    passed_over = (ops.box_iou(boxes, boxes) > _SAME_BOX) | torch.eye(boxes.size(0), device=boxes.device).bool()
    steps = []
    for _ in range(most):
        steps.append(best := confidence.topk(1))
        confidence = confidence.masked_fill(passed_over[best.indices][0], -1)
    confidence, ranked = map(torch.cat, zip(*steps, strict=True))
    is_among_first = torch.arange(most, device=boxes.device) < FEWEST_BOXES
    return ranked, (confidence > _CONFIDENT) | (is_among_first & (confidence >= 0))


class Detector(PhotoEncoder):
    side = 480

    def __init__(self, most_boxes: int) -> None:
        super().__init__()
        self.regions = 1 + most_boxes

    def _gather(self, photos: list[tuple[Tensor, Tensor, Tensor, Tensor]]) -> Regions:
        """Joins each photo's features, boxes and classes, with zeros for the boxes that are not used."""
        packed = [torch.cat([part.float() for part in photo], dim=-1) * _with_whole(used) for *photo, used in photos]
        return Regions.unpack(torch.stack(packed), self.width)


class Detr(Detector):
    """An object's features are its query's state, followed by the mean of the backbone's feature map in its box.

    The query's state alone would tell little more than the object's class and place.
    """

    def __init__(self, folder: Path, most_boxes: int) -> None:
        super().__init__(most_boxes)
        try:
            with quiet_transformers():
                self.detr, loaded = DetrForObjectDetection.from_pretrained(
                    folder, dtype=torch.float32, output_loading_info=True
                )
                processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
            if loaded["missing_keys"]:
                raise ValueError(f"it lacks {min(loaded['missing_keys'])}")
        except (OSError, ValueError, AttributeError, RuntimeError) as error:
            raise CheckpointError(f"Cannot load the detector, which must be a DETR: {error}") from error
        config, backbone = self.detr.config, self.detr.model.backbone
        self.width = config.d_model + backbone.intermediate_channel_sizes[-1]
        self.class_names = tuple(config.id2label[index] for index in range(config.num_labels))
        self.normalize = v2.Normalize(processor.image_mean, processor.image_std)
        self.eval().requires_grad_(False)
        _fold_batch_norms(backbone)
        backbone.to(memory_format=torch.channels_last)

    def encode(self, pixels: Tensor) -> Regions:
        maps: list[Tensor] = []
        with self.detr.model.input_projection.register_forward_pre_hook(lambda _, inputs: maps.append(inputs[0])):
            found = self.detr(pixel_values=self.normalize(pixels).contiguous(memory_format=torch.channels_last))
        classes = found.logits.float().softmax(dim=-1)[..., :-1]  # The last class is "no object".
        corners = ops.box_convert(found.pred_boxes.float(), "cxcywh", "xyxy").clamp(0, 1)
        photos = []
        for states, boxes, scores, cells in zip(found.last_hidden_state, corners, classes, maps[0], strict=True):
            kept, used = choose_boxes(boxes, scores.amax(dim=-1), self.regions - 1)
            boxes = torch.cat([boxes.new_tensor([WHOLE]), boxes[kept]])
            features = torch.cat([_after_mean(states[kept], used), _mean_in_boxes(cells, boxes)], dim=-1)
            photos.append((features, boxes, _after_mean(scores[kept], used), used))
        return self._gather(photos)


class FasterRcnn(Detector):
    """An object's features come from the box head. Without a file, torchvision fetches its own COCO weights."""

    def __init__(self, file: Path | None, most_boxes: int) -> None:
        super().__init__(most_boxes)
        published = FasterRCNN_ResNet50_FPN_Weights.COCO_V1
        sizes = {"min_size": self.side, "max_size": self.side, "rpn_post_nms_top_n_test": 300}
        try:
            self.rcnn = fasterrcnn_resnet50_fpn(weights=None if file else published, weights_backbone=None, **sizes)
            if file:
                weights = torch.load(file, map_location="cpu", weights_only=True)
                self.rcnn.load_state_dict(weights)
        except (OSError, RuntimeError, TypeError, EOFError, pickle.UnpicklingError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise CheckpointError(f"Cannot load the weights of fasterrcnn_resnet50_fpn: {cause}") from error
        self.width = self.rcnn.roi_heads.box_predictor.cls_score.in_features
        self.class_names = tuple(published.meta["categories"][1:])
        self.eval().requires_grad_(False)
        # torchvision would work these out in its first run, which would then trace differently from later ones.
        pool = self.rcnn.roi_heads.box_roi_pool
        pool.scales, pool.map_levels = [2**-level for level in range(2, 6)], ops.poolers.LevelMapper(2, 5)

    def encode(self, pixels: Tensor) -> Regions:
        images, _ = self.rcnn.transform(list(pixels))
        heads, maps = self.rcnn.roi_heads, self.rcnn.backbone(images.tensors)
        photos = []
        for index, proposals in enumerate(self.rcnn.rpn(images, maps)[0]):
            own = {level: cells[index : index + 1] for level, cells in maps.items()}
            proposals = torch.cat([proposals.new_tensor([WHOLE]) * self.side, proposals]).float()
            features = heads.box_head(heads.box_roi_pool(own, [proposals], images.image_sizes[:1]))
            logits, offsets = heads.box_predictor(features)
            classes = logits.float().softmax(dim=-1)[:, 1:]  # The first class is the background.
            confidence, best = classes.max(dim=-1)
            per_class = heads.box_coder.decode(offsets.float(), [proposals])
            boxes = (per_class[torch.arange(best.size(0)), best + 1] / self.side).clamp(0, 1)
            boxes = torch.cat([boxes.new_tensor([WHOLE]), boxes[1:]])
            kept, used = choose_boxes(boxes[1:], confidence[1:], self.regions - 1)
            kept = torch.cat([kept.new_zeros(1), kept + 1])
            photos.append((features[kept], boxes[kept], classes[kept], used))
        return self._gather(photos)


def _with_whole(used: Tensor) -> Tensor:
    """[regions, 1]: 1 for the whole photo and for each used box, and 0 for the rest."""
    return functional.pad(used.float(), (1, 0), value=1)[:, None]


def _after_mean(rows: Tensor, used: Tensor) -> Tensor:
    """Puts the mean of the used rows in front, to stand for the whole photo."""
    shares = used.float() / used.float().sum()
    return torch.cat([(rows.float() * shares[:, None]).sum(dim=0, keepdim=True), rows.float()])


def _mean_in_boxes(cells: Tensor, boxes: Tensor) -> Tensor:
    """Each box's mean over a square feature map, in which a cell counts by how much of it lies in the box."""
    edges = torch.linspace(0, 1, cells.size(-1) + 1, device=boxes.device)
    overlap = torch.minimum(boxes[:, 2:, None], edges[1:]) - torch.maximum(boxes[:, :2, None], edges[:-1])
    across, down = overlap.clamp(min=0).unbind(dim=1)
    weights = functional.normalize((down[:, :, None] * across[:, None, :]).flatten(1), p=1, dim=1)
    return (weights @ cells.flatten(1).T).float()


def _fold_batch_norms(backbone: nn.Module) -> None:
    """Merges each batch norm into the convolution before it. Left apart, they take longer than the convolutions."""
    for parent in list(backbone.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())

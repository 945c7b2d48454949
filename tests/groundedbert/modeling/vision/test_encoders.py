import pytest
import torch
from PIL import Image
from torchvision import ops
from transformers import DetrForObjectDetection

from groundedbert.errors import CheckpointError
from groundedbert.modeling.vision.detectors import choose_boxes
from groundedbert.modeling.vision.loading import load_photo_encoder
from tests import scenes, tiny

PHOTO = scenes.paint(["dog", "car", "book", "soup"])


def chosen(boxes, confidence, most):
    ranked, used = choose_boxes(boxes, confidence, most)
    return ranked[used].tolist()


def test_the_best_ten_boxes_are_kept_however_unsure_and_further_ones_if_confident():
    boxes = torch.tensor([[at, 0.0, at + 1, 1] for at in (0, 0.1, *range(1, 20))])
    falling = torch.linspace(1, 0.9, 21)
    assert chosen(boxes, falling / 10, 16) == [0, *range(2, 11)]
    assert len(chosen(boxes, falling * (torch.arange(21) < 14), 16)) == 13
    assert len(chosen(boxes, falling, 16)) == 16


@pytest.mark.parametrize("count", [1, 5, 300])
def test_boxes_are_suppressed_as_by_torchvision(count):
    torch.manual_seed(count)
    corners = torch.rand(count, 2) / 4
    boxes = torch.cat([corners, corners + 0.5 * (torch.rand(count, 1) > 0.1)], dim=1)  # Some have no area.
    confidence = 0.6 + 0.4 * torch.rand(count)
    assert chosen(boxes, confidence, 100) == ops.nms(boxes, confidence, 0.7)[:100].tolist()


@torch.no_grad()
def test_detrs_boxes_and_classes_are_those_of_transformers_own_model(tmp_path):
    reference = DetrForObjectDetection.from_pretrained(tiny.save_detr(tmp_path)).eval()
    for name, buffer in reference.named_buffers():
        buffer += torch.rand_like(buffer) if name.endswith(("running_var", "running_mean")) else 0
    reference.save_pretrained(tmp_path)
    detector, pixels = load_photo_encoder(tmp_path, 0, boxes=12), torch.rand(1, 3, 96, 96)
    found, expected = detector.encode(pixels), reference(pixel_values=detector.normalize(pixels))
    classes = expected.logits[0].softmax(dim=-1)[:, :-1]
    best = classes.amax(dim=-1).argmax()
    x, y, width, height = expected.pred_boxes[0, best]
    corners = torch.stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2]).clamp(0, 1)
    assert found.boxes[0, 0].tolist() == [0, 0, 1, 1]
    torch.testing.assert_close((found.classes[0, 1], found.boxes[0, 1]), (classes[best], corners), atol=1e-3, rtol=0)


@torch.no_grad()
def test_faster_rcnns_best_box_is_torchvisions_own(tmp_path):
    reference = scenes.save_faster_rcnn(tmp_path / "weights.pth")
    detector, pixels = load_photo_encoder(tmp_path / "weights.pth", 0, boxes=12), torch.rand(1, 3, 480, 480)
    found, (expected,) = detector.encode(pixels), reference(list(pixels))
    assert found.present.sum() == 11
    assert found.classes[0, 1].argmax() + 1 == expected["labels"][0]
    torch.testing.assert_close(480 * found.boxes[0, 1], expected["boxes"][0], atol=0.1, rtol=0)


def test_a_grids_cells_follow_the_photo_row_by_row(tmp_path):
    encoder = load_photo_encoder(tiny.save_photos_and_encoder(tmp_path), grid=2, boxes=0)
    changed = PHOTO.copy()
    changed.paste(Image.new("RGB", (8, 8), "white"), (8, 0))
    regions = encoder([PHOTO, changed])
    moved = (regions.features[0] - regions.features[1]).norm(dim=-1)
    assert regions.boxes[0, moved.argmax()].tolist() == [0.5, 0, 1, 0.5]


def test_a_model_of_the_wrong_kind_is_refused(tmp_path):
    with pytest.raises(CheckpointError, match="must be a DETR"):
        load_photo_encoder(tiny.save_photos_and_encoder(tmp_path), 0, boxes=12)
    with pytest.raises(CheckpointError, match="must be a vision Transformer"):
        load_photo_encoder(tiny.save_detr(tmp_path / "detr"), 0, boxes=0)

"""COCO's annotated objects."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from groundedbert.data.captions import find_file
from groundedbert.data.files import DataFile
from groundedbert.errors import DataError


@dataclass(frozen=True)
class Annotated:
    name: str
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the photo."""


def read_objects(root: Path, split: str) -> dict[str, list[Annotated]]:
    """By the photo's file name. A box around a crowd is not one object's, and is left out."""
    file = find_file(root, f"instances_{split}*.json")
    if file is None:
        raise DataError(f"{root} has no annotations/instances_{split}*.json, which holds COCO's boxes.")
    objects = defaultdict(list)
    try:
        content = json.loads(DataFile.at(file).read_text())
        names = {category["id"]: category["name"] for category in content["categories"]}
        photos = {photo["id"]: photo for photo in content["images"]}
        for annotation in content["annotations"]:
            photo, (left, top, across, down) = photos[annotation["image_id"]], annotation["bbox"]
            width, height = photo["width"], photo["height"]
            if not annotation.get("iscrowd"):
                box = left / width, top / height, (left + across) / width, (top + down) / height
                objects[Path(photo["file_name"]).name].append(Annotated(names[annotation["category_id"]], box))
    except (ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise DataError(f"{file.name} is not in COCO's instance format ({error!r}).") from error
    return dict(objects)

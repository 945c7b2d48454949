"""COCO's annotated objects."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, PositiveInt, ValidationError

from groundedbert.checkpoints.config import faults
from groundedbert.data.datasets.captions import find_file
from groundedbert.data.files import DataFile
from groundedbert.errors import DataError


@dataclass(frozen=True)
class Annotated:
    name: str
    box: tuple[float, float, float, float]
    """Left, top, right and bottom, as shares of the photo."""


class _Photo(BaseModel):
    id: int
    file_name: str
    width: PositiveInt
    height: PositiveInt


class _Category(BaseModel):
    id: int
    name: str


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool = False


class _Instances(BaseModel):
    images: list[_Photo]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_objects(root: Path, split: str) -> dict[str, list[Annotated]]:
    """Each photo's objects, by its file name. A box around a crowd is left out, because it is not one object."""
    file = find_file(root, f"instances_{split}*.json")
    if file is None:
        raise DataError(f"{root} has no annotations/instances_{split}*.json, which holds COCO's boxes.")
    try:
        content = _Instances.model_validate_json(DataFile.at(file).read_text())
    except ValidationError as error:
        raise DataError(f"{file.name} is not in COCO's instance format: {faults(error, most=1)}.") from error
    names = {category.id: category.name.strip().lower() for category in content.categories}
    photos, objects = {photo.id: photo for photo in content.images}, defaultdict(list)
    for index, annotation in enumerate(content.annotations):
        photo, name = photos.get(annotation.image_id), names.get(annotation.category_id)
        if not (photo and name):
            raise DataError(f"{file.name}: annotation {index} has no photo, or no category with a name.")
        if not annotation.iscrowd:
            left, top, across, down = annotation.bbox
            box = left / photo.width, top / photo.height, (left + across) / photo.width, (top + down) / photo.height
            objects[Path(photo.file_name).name].append(Annotated(name, box))
    return dict(objects)

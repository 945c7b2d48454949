"""Captioned photos in Flickr8k's or COCO's layout."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from groundedbert.data.files import DataFile
from groundedbert.errors import DataError


@dataclass(frozen=True)
class Photo:
    path: Path
    captions: tuple[str, ...]


def read_photos(root: Path, split: str, most_captions: int | None = None) -> list[Photo]:
    """One split: train, dev or test of Flickr8k, or train or val (with or without the year) of COCO."""
    if captions := find_file(root, "Flickr8k.token.txt"):
        photos = _read_flickr(root, captions, split)
    elif annotations := find_file(root, f"captions_{split}*.json"):
        photos = _read_coco(root, annotations)
    else:
        raise DataError(f"{root} has neither Flickr8k.token.txt nor COCO's annotations/captions_{split}*.json.")
    if missing := [photo.path for photo in photos if not photo.path.is_file()]:
        raise DataError(f"{len(missing)} photos of the {split} split are missing, such as {missing[0]}.")
    if not photos:
        raise DataError(f"The {split} split of {root} has no captioned photos.")
    return [Photo(photo.path, photo.captions[:most_captions]) for photo in photos]


def find_file(root: Path, pattern: str) -> Path | None:
    matches = sorted([*root.glob(pattern), *root.glob(f"*/{pattern}")])
    if len({match.name for match in matches}) > 1:
        raise DataError(f"{root} has both {matches[0].name} and {matches[-1].name}. Name the split with its year.")
    return matches[0] if matches else None


def _read_flickr(root: Path, caption_file: Path, split: str) -> list[Photo]:
    listing = find_file(root, f"Flickr_8k.{split}Images.txt")
    if listing is None:
        raise DataError(f"{root} has no Flickr_8k.{split}Images.txt. Flickr8k's splits are train, dev and test.")
    captions = defaultdict(list)
    for number, line in enumerate(DataFile.at(caption_file).read_text().split("\n"), 1):
        if line.strip():
            key, *caption = line.split(maxsplit=1)
            if "#" not in key or not caption:
                raise DataError(f"{caption_file.name}, line {number}: expected NAME.jpg#N, a tab and a caption.")
            captions[key.partition("#")[0]].append(caption[0].strip())
    names = DataFile.at(listing).read_text().split()
    if uncaptioned := [name for name in names if name not in captions]:
        raise DataError(f"{listing.name} lists {uncaptioned[0]}, which has no caption in {caption_file.name}.")
    # The photos' folder goes by several names.
    sample = find_file(root, names[0]) if names else None
    return [Photo((sample.parent if sample else root) / name, tuple(captions[name])) for name in names]


def _read_coco(root: Path, annotations: Path) -> list[Photo]:
    split = annotations.stem.removeprefix("captions_")
    folder = find_file(root, split) or root / split
    try:
        content = json.loads(DataFile.at(annotations).read_text())
        captions = defaultdict(list)
        for annotation in content["annotations"]:
            if caption := annotation["caption"].strip():
                captions[annotation["image_id"]].append(caption)
        images = [image for image in content["images"] if image["id"] in captions]
        return [Photo(folder / image["file_name"], tuple(captions[image["id"]])) for image in images]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DataError(f"{annotations.name} is not in COCO's caption format ({error!r}).") from error

import json

import pytest

from groundedbert.data.datasets.captions import Photo, read_photos
from groundedbert.errors import DataError


@pytest.fixture
def flickr(tmp_path):
    for folder in ("text", "Images"):
        (tmp_path / folder).mkdir()
    (tmp_path / "Images/a.jpg").touch()
    (tmp_path / "text/Flickr_8k.trainImages.txt").write_text("a.jpg\r\n\r\n")
    captions = "\ufeffa.jpg#0\tA dog .\r\n\r\na.jpg#1\tA pet .\r\nb.jpg.1#0\tNo photo .\r\n"
    (tmp_path / "text/Flickr8k.token.txt").write_text(captions)
    return tmp_path


def test_flickr8k_gives_the_photos_of_one_split(flickr):
    assert read_photos(flickr, "train") == [Photo(flickr / "Images/a.jpg", ("A dog .", "A pet ."))]


def test_a_missing_photo_or_split_is_named(flickr):
    with pytest.raises(DataError, match="splits are train, dev and test"):
        read_photos(flickr, "val")
    (flickr / "Images/a.jpg").unlink()
    with pytest.raises(DataError, match=r"missing, such as .*a\.jpg"):
        read_photos(flickr, "train")


def test_coco_gives_its_captioned_photos(tmp_path):
    for folder in ("annotations", "val2017"):
        (tmp_path / folder).mkdir()
    (tmp_path / "val2017/1.jpg").touch()
    images = [{"id": 1, "file_name": "1.jpg"}, {"id": 2, "file_name": "2.jpg"}]
    content = {"images": images, "annotations": [{"image_id": 1, "caption": "A bus.\n"}]}
    (tmp_path / "annotations/captions_val2017.json").write_text(json.dumps(content))
    assert read_photos(tmp_path, "val") == [Photo(tmp_path / "val2017/1.jpg", ("A bus.",))]

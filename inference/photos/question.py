"""A multipart request with a caption and photos, which the page and the API answer alike."""

from dataclasses import dataclass

from django.http import HttpRequest

from groundedbert.kinds.matcher.kind import MATCHING
from groundedbert.kinds.matcher.matcher import Matcher, check_caption
from groundedbert.kinds.matcher.results import PhotoMatch
from inference.serving.decoding_work import DecodedPhoto
from inference.serving.live import live_models
from inference.serving.model import LiveModel
from inference.web.api.bodies import Body, ModelName, Photos, Text, parse
from inference.web.photo_uploads import decode_photos, read_photo_form


class GroundRequest(Body):
    caption: Text
    images: Photos
    model: ModelName = None


@dataclass(frozen=True)
class Answer:
    model: LiveModel[Matcher]
    photos: list[DecodedPhoto]
    matches: list[PhotoMatch]


def answer(request: HttpRequest, *, for_page: bool = False) -> Answer:
    """A page gets previews of the photos, and an answer from the default if its model has been withdrawn."""
    asked = parse(GroundRequest, read_photo_form(request))
    model: LiveModel[Matcher] = live_models.loaded.choose(MATCHING, asked.model or None, or_default=for_page)
    caption = check_caption(asked.caption)
    photos = decode_photos(asked.images, with_previews=for_page)  # A bad file is refused even while the model loads.
    matcher = model.wait_for_pipeline()
    return Answer(model, photos, matcher.score(matcher.encode(caption), [photo.image for photo in photos]))

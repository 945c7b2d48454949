from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.http.multipartparser import MultiPartParserError
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from inference.photos.question import answer
from inference.photos.service import choose, helpers
from inference.serving.live import live_models
from inference.web.api import schemas
from inference.web.api.base import ModelView
from inference.web.api.errors import ApiError
from inference.web.api.parsing import check_upload, media_type


class Ground(ModelView):
    @extend_schema(**schemas.GROUND_STATE)
    def get(self, request: Request) -> Response:
        model = choose(live_models.loaded, request.query_params.get("model"))
        state, message = helpers.model(model).status
        return Response({"model": model.name, "state": state, "message": message})

    @extend_schema(**schemas.GROUND)
    def post(self, request: Request) -> Response:
        if media_type(request) != "multipart/form-data":
            raise ApiError(415, "unsupported_media_type", "Send multipart/form-data, with a caption and images.")
        check_upload(request, settings.MAX_PHOTO_BYTES)
        try:
            found = answer(request._request)
        except MultiPartParserError as error:
            raise ApiError(400, "bad_request", "The body is not valid multipart/form-data.") from error
        images = [asdict(match, dict_factory=_without_empty) for match in found.matches]
        return Response({"images": images, "model": found.model.name})


def _without_empty(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value != () or name == "tokens"}

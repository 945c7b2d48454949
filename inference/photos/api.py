from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request

from groundedbert.kinds.matcher.kind import MATCHING
from groundedbert.kinds.matcher.results import PhotoMatch
from inference.photos.question import GroundRequest, answer
from inference.serving.live import live_models
from inference.serving.on_demand import State
from inference.web.api.bodies import MULTIPART, check_upload
from inference.web.api.operations import operation
from inference.web.api.views import ModelView, respond
from inference.web.workloads import PHOTOS, handles


class GroundAnswer(BaseModel):
    images: list[PhotoMatch]
    model: str


class LoadingState(BaseModel):
    model: str
    state: State
    message: str


@handles(PHOTOS)
class Ground(ModelView):
    @operation(
        "ground_state",
        "Start loading the image encoder, and see how far that is",
        tag="Grounding",
        answer=LoadingState,
        model_in_query=True,
        errors=(400, 401, 503),
    )
    def get(self, request: Request) -> HttpResponse:
        model = live_models.loaded.choose(MATCHING, request.query_params.get("model") or None)
        state, message = model.start_loading()
        return respond(LoadingState(model=model.name, state=state, message=message))

    @operation(
        "ground",
        "How well does this caption, and each of its words, fit each photo?",
        tag="Grounding",
        body={MULTIPART: GroundRequest},
        answer=GroundAnswer,
        errors=(400, 401, 411, 413, 415, 429, 500, 503),
    )
    def post(self, request: Request) -> HttpResponse:
        check_upload(request, PHOTOS.largest_body)
        found = answer(request._request)
        return respond(GroundAnswer(images=found.matches, model=found.model.name))

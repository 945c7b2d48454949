from django.urls import path

from groundedbert.tasks.builtin import MNLI, TASKS
from inference.verdicts.api import endpoint, views
from inference.verdicts.api.hugging_face import TextClassification, ZeroShot
from inference.verdicts.api.tei import TeiPredict
from inference.verdicts.pages import views as pages
from inference.web.api import schemas
from inference.web.api.routes import api_route

# Each of these is the address of an imitated service.
_ENDPOINTS = {f"{kind}/{name}": task for kind in ("hf", "tei") for name, task in TASKS.items()} | {"hf/zero-shot": MNLI}

urlpatterns = [
    *(
        api_route(f"api/v1/predict/{name}", views.Predict.for_task(task, **schemas.predict(task)))
        for name, task in TASKS.items()
    ),
    *(
        api_route(f"hf/{name}", TextClassification.for_task(task, **schemas.hugging_face(task)))
        for name, task in TASKS.items()
    ),
    *(api_route(f"tei/{name}/predict", TeiPredict.for_task(task, **schemas.tei(task))) for name, task in TASKS.items()),
    api_route("hf/zero-shot", ZeroShot.for_task(MNLI, **schemas.ZERO_SHOT)),
    *(
        api_route(f"{at}/health", endpoint.Health.for_task(task, **schemas.health(at)))
        for at, task in _ENDPOINTS.items()
    ),
    *(api_route(f"{at}/info", endpoint.Info.for_task(task, **schemas.info(at))) for at, task in _ENDPOINTS.items()),
    api_route(
        "(?:api/v1/predict/[^/]+|hf/[^/]+|tei/[^/]+/predict|(?:hf|tei)/[^/]+/(?:health|info))", views.UnknownTask
    ),
    api_route("api/v1/models", views.Models),
    path("", pages.home, name="home"),
    path("result/", pages.result, name="result"),
    path("result", pages.result),
    path("zero-shot/", pages.zero_shot, name="zero-shot"),
]

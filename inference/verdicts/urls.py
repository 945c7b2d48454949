from django.urls import path

from groundedbert.tasks.builtin import MNLI
from inference.verdicts.api import endpoint
from inference.verdicts.api.hugging_face import TextClassification, ZeroShot
from inference.verdicts.api.predict import Predict
from inference.verdicts.api.tei import TeiPredict
from inference.verdicts.pages import views as pages
from inference.web.api.views import api_route

_TASK = "(?P<task>[^/]+)"

urlpatterns = [
    api_route(f"api/v1/predict/{_TASK}", Predict),
    api_route("hf/zero-shot", ZeroShot, task=MNLI.name),
    api_route(f"hf/{_TASK}", TextClassification),
    api_route(f"tei/{_TASK}/predict", TeiPredict),
    api_route("hf/zero-shot/health", endpoint.Health, task=MNLI.name),
    api_route("hf/zero-shot/info", endpoint.Info, task=MNLI.name),
    *(api_route(f"{service}/{_TASK}/health", endpoint.Health) for service in ("hf", "tei")),
    *(api_route(f"{service}/{_TASK}/info", endpoint.Info) for service in ("hf", "tei")),
    path("", pages.home, name="home"),
    path("result/", pages.result, name="result"),
    path("result", pages.result),
    path("zero-shot/", pages.zero_shot, name="zero-shot"),
]

"""This project's own format."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from groundedbert.errors import EngineError
from groundedbert.kinds.classifier.explanation import explain
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.tasks.builtin import TASKS
from inference.serving.live import live_models
from inference.serving.model import LiveModel
from inference.web.api import schemas
from inference.web.api.base import ModelView, judge
from inference.web.api.errors import ApiError, describe
from inference.web.api.parsing import parse_question, read_object


class Predict(ModelView):
    def post(self, request: Request) -> Response:
        question = parse_question(self.task, read_object(request))
        model = live_models.loaded.choose(self.task.name, question.model)
        verdicts = judge(model, question.inputs, question.is_batch, question.truncate)
        if not any(verdicts):
            raise EngineError(0 if question.is_batch else None)
        results = [
            _result(model, texts, verdict, question.explain) if verdict else describe(EngineError(index))
            for index, (texts, verdict) in enumerate(zip(question.inputs, verdicts, strict=True))
        ]
        return Response({"results": results} if question.is_batch else results[0])


def _result(model: LiveModel, texts: Sequence[object], verdict: Prediction, explained: bool) -> dict[str, Any]:
    result = {"label": verdict.label, "probabilities": verdict.probabilities, "truncated": verdict.truncated}
    explanation = {"explanation": asdict(explain(model.pipeline, texts, verdict))} if explained else {}
    return result | {"model": model.name} | explanation


@extend_schema(exclude=True)
class UnknownTask(APIView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise ApiError(404, "unknown_task", f"There is no such task. Choose from: {', '.join(TASKS)}.")


class Models(APIView):
    @extend_schema(**schemas.MODELS)
    def get(self, request: Request) -> Response:
        loaded = live_models.loaded
        models = [
            {
                "name": model.name,
                "task": model.task,
                "default": model is loaded.defaults.get(model.task),
                "grounded": model.config.grounding is not None,
                "scores_photos": model.config.scores_photos,
                "labels": model.pipeline.task.label_names,
                "max_tokens": model.pipeline.tokenizer.max_length,
                "scores": model.config.scores,
            }
            for model in loaded.models.values()
        ]
        return Response({"models": models})

"""This project's own format."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from groundedbert.errors import EngineError
from groundedbert.predictor import Prediction
from groundedbert.tasks import TASKS
from inference.api import schemas
from inference.api.base import ModelView, judge
from inference.api.errors import ApiError, describe
from inference.api.parsing import parse_question, read_object
from inference.live import LiveModel, live_models


class Predict(ModelView):
    def post(self, request: Request) -> Response:
        question = parse_question(self.task, read_object(request))
        model = live_models.lineup.choose(self.task, question.model)
        verdicts = judge(model, question.inputs, question.is_batch, question.truncate)
        if not any(verdicts):
            raise EngineError(0 if question.is_batch else None)
        results = [
            _result(model, texts, verdict, question.explain) if verdict else describe(EngineError(index))
            for index, (texts, verdict) in enumerate(zip(question.inputs, verdicts, strict=True))
        ]
        return Response({"results": results} if question.is_batch else results[0])


def _result(model: LiveModel, texts: Sequence[object], verdict: Prediction, explain: bool) -> dict[str, Any]:
    result = {"label": verdict.label, "probabilities": verdict.probabilities, "truncated": verdict.truncated}
    explanation = {"explanation": asdict(model.explain(texts, verdict))} if explain else {}
    return result | {"model": model.name} | explanation


@extend_schema(exclude=True)
class UnknownTask(APIView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        raise ApiError(404, "unknown_task", f"There is no such task. Choose from: {', '.join(TASKS)}.")


class Models(APIView):
    @extend_schema(**schemas.MODELS)
    def get(self, request: Request) -> Response:
        lineup = live_models.lineup
        models = [
            {
                "name": model.name,
                "task": model.predictor.task.name,
                "default": model in lineup.defaults.values(),
                "grounded": model.predictor.config.grounding is not None,
                "scores_photos": model.predictor.config.scores_photos,
                "labels": model.predictor.task.label_names,
                "max_tokens": model.predictor.tokenizer.max_length,
                "scores": model.predictor.config.scores,
            }
            for model in lineup.models.values()
        ]
        return Response({"models": models})

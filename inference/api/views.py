"""The routes that answer anyone."""

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from groundedbert.tasks import TASKS
from inference.api.errors import ApiError
from inference.api.parsing import parse_question, read_json
from inference.live import live_models


class Predict(APIView):
    def post(self, request: Request, task_name: str) -> Response:
        if task_name not in TASKS:
            raise ApiError(404, "unknown_task", f"There is no such task. Choose from: {', '.join(TASKS)}.")
        question = parse_question(TASKS[task_name], read_json(request))
        model = live_models.lineup.choose(TASKS[task_name], question.model)
        if question.is_batch:
            inputs = model.predictor.encode_many(question.inputs, question.truncate)
        else:
            inputs = [model.predictor.encode(question.inputs[0], question.truncate)]
        results = [
            {"label": v.label, "probabilities": v.probabilities, "truncated": v.truncated, "model": model.name}
            for v in model.batcher.judge(inputs)
        ]
        return Response({"results": results} if question.is_batch else results[0])


class Models(APIView):
    def get(self, request: Request) -> Response:
        lineup = live_models.lineup
        models = [
            {
                "name": model.name,
                "task": model.predictor.task.name,
                "default": model in lineup.defaults.values(),
                "grounded": model.predictor.config.grounding is not None,
                "labels": model.predictor.task.label_names,
                "max_tokens": model.predictor.tokenizer.max_length,
                "scores": model.predictor.config.scores,
            }
            for model in lineup.models.values()
        ]
        return Response({"models": models})

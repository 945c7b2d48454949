"""The routes /health and /info under each /hf/ and /tei/ address. TEI has them, and `InferenceClient` asks for them."""

import os
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from pydantic import BaseModel
from rest_framework.request import Request
from rest_framework.response import Response

from groundedbert.tasks.task import Task
from inference.verdicts.api.base import MAX_BATCH, TaskView
from inference.web.api.operations import OPEN
from inference.web.api.views import respond
from inference.web.workloads import MODEL_HEALTH, handles


@handles(MODEL_HEALTH)
class Health(TaskView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        return {"summary": "Can the model answer?", "answer": None, "errors": (400, 422, 503), "security": OPEN}

    def check_permissions(self, request: Request) -> None:
        """Like the server's own health checks, this needs no key."""

    def get(self, request: Request, task: str) -> HttpResponse:
        self.model_in_query()  # This raises an error while the model is not loaded.
        return Response()


class Classifier(BaseModel):
    id2label: dict[int, str]
    label2id: dict[str, int]


class EndpointInfo(BaseModel):
    """These are TEI's fields. Those that mean nothing here are null."""

    model_id: str
    served_model_name: str
    model_sha: None
    model_dtype: str
    model_type: dict[str, Classifier]
    max_concurrent_requests: int
    max_input_length: int
    max_batch_tokens: int
    max_batch_requests: None
    max_client_batch_size: int
    auto_truncate: bool
    tokenization_workers: int
    version: str
    sha: None
    docker_label: None


class Info(TaskView):
    @classmethod
    def describe(cls, task: Task) -> dict[str, Any]:
        summary = "The model, its labels and its limits"
        return {"summary": summary, "answer": EndpointInfo, "errors": (400, 401, 422, 429, 503)}

    def get(self, request: Request, task: str) -> HttpResponse:
        model, labels = self.model_in_query(), dict(enumerate(self.task.label_names))
        engine, max_length = model.pipeline.engine, model.pipeline.tokenizer.max_length
        classifier = Classifier(id2label=labels, label2id={label: index for index, label in labels.items()})
        info = EndpointInfo(
            model_id=model.name,
            served_model_name=model.name,
            model_sha=None,
            model_dtype=engine.precision,
            model_type={"classifier": classifier},
            # Our queue counts tokens, so this is how many inputs of the greatest length it holds.
            max_concurrent_requests=max(1, settings.QUEUE_TOKENS // max_length),
            max_input_length=max_length,
            max_batch_tokens=engine.batch_tokens,
            max_batch_requests=None,
            max_client_batch_size=MAX_BATCH,
            auto_truncate=True,
            tokenization_workers=os.cpu_count() or 1,
            version=version("groundedbert"),
            sha=None,
            docker_label=None,
        )
        return respond(info)

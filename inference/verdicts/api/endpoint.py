"""/health and /info as Text Embeddings Inference has them, which `InferenceClient` also asks an endpoint for."""

import os
from importlib.metadata import version

from django.conf import settings
from rest_framework.request import Request
from rest_framework.response import Response

from inference.web.api.base import ModelView
from inference.web.api.parsing import MAX_BATCH


class Health(ModelView):
    def check_permissions(self, request: Request) -> None:
        """Like our own probes, it needs no key."""

    def get(self, request: Request) -> Response:
        self.chosen_model()  # Refuses while the model is not loaded.
        return Response()


class Info(ModelView):
    def get(self, request: Request) -> Response:
        model, labels = self.chosen_model(), self.task.label_names
        engine, max_length = model.pipeline.engine, model.pipeline.tokenizer.max_length
        classifier = {
            "id2label": {str(index): label for index, label in enumerate(labels)},
            "label2id": {label: index for index, label in enumerate(labels)},
        }
        return Response(
            {
                "model_id": model.name,
                "served_model_name": model.name,
                "model_sha": None,
                "model_dtype": engine.precision,
                "model_type": {"classifier": classifier},
                # Our queue counts tokens, so this is how many inputs of the greatest length it holds.
                "max_concurrent_requests": max(1, settings.QUEUE_TOKENS // max_length),
                "max_input_length": max_length,
                "max_batch_tokens": engine.batch_tokens,
                "max_batch_requests": None,
                "max_client_batch_size": MAX_BATCH,
                "auto_truncate": True,
                "tokenization_workers": os.cpu_count() or 1,
                "version": version("groundedbert"),
                "sha": None,
                "docker_label": None,
            }
        )

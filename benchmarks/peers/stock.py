"""DRF + `transformers.pipeline`, as a WSGI module for gunicorn."""

import os

import django
import torch
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path
from transformers import pipeline

from benchmarks.peers.model import answer, texts_of

TASK = os.environ["PEER_TASK"]

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["127.0.0.1"], REST_FRAMEWORK={"UNAUTHENTICATED_USER": None})
django.setup()

from rest_framework.request import Request  # noqa: E402
from rest_framework.response import Response  # noqa: E402
from rest_framework.views import APIView  # noqa: E402

torch.set_num_threads(int(os.environ["PEER_THREADS"]))
classify = pipeline("text-classification", os.environ["PEER_MODEL"], device="cpu", top_k=None)


class Predict(APIView):
    authentication_classes = ()

    def post(self, request: Request) -> Response:
        body = dict(request.data)
        inputs = [dict(zip(("text", "text_pair"), texts, strict=False)) for texts in texts_of(TASK, body)]
        return Response(answer(body, classify(inputs, batch_size=16)))


urlpatterns = [path(f"api/v1/predict/{TASK}", Predict.as_view())]
application = get_wsgi_application()

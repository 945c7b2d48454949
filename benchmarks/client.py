"""A plain client of our server, for one request at a time."""

import json
import re
import urllib.parse
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from numpy.typing import NDArray

from groundedbert.tasks.task import Task, Texts


def route_of(task: Task) -> str:
    return f"/api/v1/predict/{task.name}"


def body_of(task: Task, texts: Texts) -> dict[str, Any]:
    return dict(zip(task.field_names, texts, strict=True))


class Client:
    def __init__(self, url: str, model: str | None = None) -> None:
        self.url, self._options = url, {"model": model} if model else {}
        self._opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )

    def fetch(self, path: str, data: bytes | None = None, kind: str = "") -> tuple[str, str]:
        """The path that any redirects end at, and its content."""
        request = urllib.request.Request(self.url + path, data, {"Content-Type": kind} if kind else {})
        with self._opener.open(request, timeout=600) as response:
            return response.url.removeprefix(self.url), response.read().decode()

    def post(self, path: str, body: Any) -> Any:
        return json.loads(self.fetch(path, json.dumps(body | self._options).encode(), "application/json")[1])

    def probabilities(self, task: Task, inputs: Sequence[Texts], truncate: bool = False) -> NDArray[np.float64]:
        rows = []
        for start in range(0, len(inputs), 256):
            body = {"inputs": [body_of(task, texts) for texts in inputs[start : start + 256]], "truncate": truncate}
            rows += [list(result["probabilities"].values()) for result in self.post(route_of(task), body)["results"]]
        return np.array(rows)

    def zero_shot(self, text: str, labels: Sequence[str], template: str) -> str:
        """The best label."""
        body = {"inputs": text, "parameters": {"candidate_labels": labels, "hypothesis_template": template}}
        return self.post(f"/hf/zero-shot?{urllib.parse.urlencode(self._options)}", body)[0]["label"]

    def submit(self, path: str, fields: dict[str, str]) -> str:
        return self.fetch(path, urllib.parse.urlencode(fields).encode())[1]

    def send_photos(self, path: str, caption: str, photos: Sequence[bytes]) -> str:
        fields = {"caption": caption, "images": [SimpleUploadedFile("photo", photo) for photo in photos]}
        return self.fetch(path, encode_multipart(BOUNDARY, fields | self._options), MULTIPART_CONTENT)[1]

    def upload(self, task: Task, file: Path) -> str:
        """The path of the job's page."""
        (token,) = re.findall(r'csrfmiddlewaretoken" value="(\w+)', self.fetch("/files/")[1])
        fields = {
            "csrfmiddlewaretoken": token,
            "task": task.name,
            "file": SimpleUploadedFile(file.name, file.read_bytes()),
        }
        return self.fetch("/files/", encode_multipart(BOUNDARY, fields), MULTIPART_CONTENT)[0]

"""A plain client of our server, for one request at a time."""

import json
import re
import urllib.parse
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from groundedbert.tasks import Task, Texts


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

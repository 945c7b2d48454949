"""Ways to ask a page's question again: a link that carries the input, and a curl call."""

import json
import shlex
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse


def share_link(request: HttpRequest, query: dict[str, str]) -> str | None:
    link = request.build_absolute_uri(reverse("result", query=query))
    return link if len(link) <= settings.LONGEST_LINK else None


def curl_call(request: HttpRequest, path: str, body: Any) -> str:
    lines = [f"curl {shlex.quote(request.build_absolute_uri(path))}", "-H 'Content-Type: application/json'"]
    if settings.API_KEYS:
        lines.append('-H "Authorization: Bearer $API_KEY"')
    return " \\\n  ".join([*lines, f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}"])

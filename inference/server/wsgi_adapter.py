"""Translates between ASGI, which the event loop speaks, and WSGI, which Django's application speaks.

An ordinary request goes to a thread and back only once, because each such hand-over takes time.
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any
from wsgiref.util import FileWrapper

Environ = dict[str, Any]
Send = Callable[[dict[str, Any]], Awaitable[None]]
Headers = list[tuple[str, str]]

_FILE_BLOCK = 2**16


def environ_of(scope: dict[str, Any]) -> Environ:
    """The WSGI environment of a request, without its body.

    WSGI spells X-Real and X_Real alike, so one could pose as the other. gunicorn has already dropped the second kind.
    """
    host, port = scope.get("server") or ("localhost", 80)
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": scope["path"].encode(errors="replace").decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": (scope.get("client") or [""])[0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.input_terminated": True,
        "wsgi.file_wrapper": lambda file, _block: FileWrapper(file, _FILE_BLOCK),
    }
    for raw_name, raw_value in scope["headers"]:
        name, value = raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1")
        name = name if name in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{name}"
        environ[name] = f"{environ[name]}{'; ' if name == 'HTTP_COOKIE' else ','}{value}" if name in environ else value
    return environ


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Headers
    content: bytes | FileWrapper

    async def send(self, send: Send, more_headers: Headers, with_content: bool) -> int:
        """Returns how many bytes of content were sent."""
        content, headers, sent = self.content, [*self.headers, *more_headers], 0
        if isinstance(content, bytes) and not any(name == "Content-Length" for name, _ in headers):
            headers.append(("Content-Length", str(len(content))))
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        if not isinstance(content, bytes):
            try:
                while with_content and (block := await asyncio.to_thread(next, content, b"")):
                    await send({"type": "http.response.body", "body": block, "more_body": True})
                    sent += len(block)
            finally:
                await asyncio.to_thread(content.close)
        rest = content if with_content and isinstance(content, bytes) else b""
        await send({"type": "http.response.body", "body": rest})
        return sent + len(rest)


def call(application: Callable[..., Any], environ: Environ) -> Reply:
    """Calls Django, in a thread. The reply is sent later by the event loop, so a slow reader holds no thread."""
    started: list[Any] = []
    result = application(environ, lambda status, headers: started.extend([int(status[:3]), headers]))
    status, headers = started
    headers = [(name, value.strip()) for name, value in headers]
    if isinstance(result, FileWrapper):
        return Reply(status, headers, result)
    try:
        return Reply(status, headers, b"".join(result))
    finally:
        result.close()

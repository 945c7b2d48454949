"""A Hugging Face hub on loopback that the real client talks to, and that can refuse, fail and hang."""

import hashlib
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from huggingface_hub import constants, file_download
from huggingface_hub.utils import _http

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import HubModel

_INFO = re.compile(r"/api/models/(?P<name>[^/]+/[^/]+)/revision/(?P<revision>[^/?]+)")
_FILE = re.compile(r"/(?P<name>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<file>.+)")


class MockHub(ThreadingHTTPServer):
    def __init__(self, cache):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.cache = f"http://127.0.0.1:{self.server_port}", cache
        self.requests, self.closing = [], threading.Event()
        self.revisions, self.faults = {}, {}

    def publish(self, name, files):
        """Makes a folder, or a dict of files' contents, the main branch of a model."""
        files = files if isinstance(files, dict) else {file.name: file.read_bytes() for file in files.iterdir()}
        commit = hashlib.sha1(repr(sorted(files.items())).encode()).hexdigest()
        self.revisions[name] = self.revisions.get(name, {}) | dict.fromkeys(("main", commit), (commit, files))
        return HubModel(id=name, revision=commit)

    def spoil(self, pattern, fault):
        """Requests whose "METHOD path" matches get `fault`: (status, headers), "hang", "stall" or "drop"."""
        self.faults[pattern] = fault

    def cached(self):
        """Everything in the models' folders of the cache, with each file's content."""
        paths = [*self.cache.glob("models--*"), *self.cache.glob("models--*/**/*")]
        return {path: path.is_file() and path.read_bytes() for path in paths}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = f"{self.command} {self.path}"
        route = _INFO.match(self.path) or _FILE.match(self.path)
        if not route:
            return self._reply(404)
        self.server.requests.append(request)
        fault = next((fault for pattern, fault in self.server.faults.items() if re.search(pattern, request)), None)
        revisions = self.server.revisions.get(route["name"])
        if fault == "hang":
            return self.server.closing.wait()
        if isinstance(fault, tuple):
            return self._reply(*fault)
        if revisions is None:  # The real hub does not tell a stranger whether a private model exists.
            return self._reply(401, {"X-Error-Message": "Invalid username or password."})
        if route["revision"] not in revisions:
            return self._reply(404, {"X-Error-Code": "RevisionNotFound"})
        commit, files = revisions[route["revision"]]
        if route.re is _INFO:
            info = {"id": route["name"], "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            return self._reply(200, body=json.dumps(info).encode(), fault=fault)
        body = files[route["file"]]
        return self._reply(200, {"X-Repo-Commit": commit, "ETag": hashlib.sha256(body).hexdigest()}, body, fault)

    do_HEAD = do_GET

    def _reply(self, status, headers=None, body=b"", fault=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body[: len(body) // 2] if fault else body)
        if fault == "stall":
            self.server.closing.wait()

    def log_message(self, *details):
        pass


def be_impatient(monkeypatch):
    """Shortens every wait for the hub, for a test of a hang."""
    monkeypatch.setattr(hub, "_ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.3)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.1)


@contextmanager
def running(folder, monkeypatch):
    """Points the client at a new hub, with an empty cache, no token of the user's, and no pause between its retries."""
    with MockHub(folder.resolve() / "hub-cache") as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        changes = {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(server.cache),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in changes.items():
            monkeypatch.setattr(constants, name, value)
        for module in (_http, file_download):
            monkeypatch.setattr(module, "time", SimpleNamespace(**vars(time) | {"sleep": lambda seconds: None}))
        monkeypatch.delenv("GROUNDEDBERT_ENCODERS", raising=False)
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()

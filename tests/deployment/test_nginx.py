"""The shipped nginx configuration in front of two stand-ins, which can misbehave as no replica should."""

import json
import ssl
import threading
from contextlib import ExitStack, closing
from http.client import HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.deployment.services import nginx
from tests.end_to_end.site import wait_for


class StandIn(BaseHTTPRequestHandler):
    """It answers with its port. `/redirect/N` gives an address of N characters, and `/hang-up` gives no answer.

    Under `/echo/`, it answers with the body that it got.
    """

    def answer(self):
        self.server.paths.append(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/hang-up":
            return
        is_redirect = self.path.startswith("/redirect/")
        self.send_response(302 if is_redirect else self.server.status)
        if is_redirect:
            self.send_header("Location", "/".ljust(int(self.path.split("/")[2]), "a"))
        self.end_headers()
        self.wfile.write(body if self.path.startswith("/echo/") else str(self.server.server_port).encode())

    do_GET = do_POST = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(tmp_path):
    with ExitStack() as stack:
        replicas = [stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), StandIn)) for _ in range(2)]
        for replica in replicas:
            replica.status, replica.paths = 200, []
            replica.socket.listen(256)
            threading.Thread(target=replica.serve_forever).start()
            stack.callback(replica.shutdown)
        port, log = stack.enter_context(nginx(tmp_path, [replica.server_port for replica in replicas]))
        trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")

        def connect(source="127.0.0.1"):
            client = HTTPSConnection("127.0.0.1", port, context=trust, source_address=(source, 0))
            client.connect()
            return closing(client)

        def call(path, method="GET", headers=None):
            with connect() as client:
                client.request(method, path, headers=headers or {})
                response = client.getresponse()
                return response.status, response.read().decode()

        both = {(200, str(replica.server_port)) for replica in replicas}
        yield SimpleNamespace(connect=connect, call=call, replicas=replicas, log=log, both=both)


def test_the_longest_redirect_that_a_replica_sends_passes(proxy, settings):
    assert proxy.call(f"/redirect/{settings.LONGEST_LINK}")[0] == 302


@pytest.mark.parametrize("method", ["GET", "POST"])
@pytest.mark.parametrize("path", ["/redirect/100000", "/hang-up"])
def test_requests_that_fail_leave_both_replicas_in_use(proxy, path, method):
    assert {proxy.call(path, method)[0] for _ in range(30)} == {503}
    assert {proxy.call("/") for _ in range(6)} == proxy.both


def test_a_replica_that_is_starting_loses_no_request_and_its_answer_passes_if_all_are(proxy):
    def answers():
        requests = [("/", "GET"), ("/api/v1/predict/cola", "POST"), ("/result/", "POST")]
        return {proxy.call(*request) for request in requests * 6}

    starting, ready = proxy.replicas
    starting.status = 503
    assert answers() == {(200, str(ready.server_port))}
    ready.status = 503
    assert answers() <= {(503, str(replica.server_port)) for replica in proxy.replicas}


def test_an_upload_to_any_route_and_its_answer_pass_whole_and_never_touch_the_disk(proxy, tmp_path):
    for folder in ("client_body", "proxy"):
        (tmp_path / folder).rmdir()  # Now nginx fails if it tries to write a temporary file.
    path, photos = "/echo/a%2Fb%20c?model=one", bytes(30 * 2**20)
    with proxy.connect() as client:
        client.request("POST", path, photos, {"Content-Type": "multipart/form-data; boundary=x"})
        assert client.getresponse().read() == photos
        client.request("POST", "/echo/", photos[: 2**20], {"Content-Type": "application/json"})
        assert client.getresponse().status == 500
    assert [seen for replica in proxy.replicas for seen in replica.paths] == [path]


def test_the_metrics_are_hidden_whatever_the_content_type(proxy):
    assert proxy.call("/metrics", headers={"Content-Type": "multipart/form-data"})[0] == 404


@pytest.mark.parametrize(
    ("path", "content_type"), [("/api/v1/predict/cola", "application/json"), ("/new/", "multipart/form-data")]
)
def test_each_clients_rate_is_limited(proxy, path, content_type):
    """The connections are made first, so that the requests arrive together on a slow machine too."""
    with ExitStack() as stack:
        clients = [stack.enter_context(proxy.connect("127.0.2.1")) for _ in range(200)]
        for client in clients:
            client.request("POST", path, headers={"Content-Type": content_type})
        answers = [client.getresponse() for client in clients]
        assert {answer.status for answer in answers} == {200, 429}
        refusal = next(answer for answer in answers if answer.status == 429)
        assert (json.load(refusal)["code"], refusal.headers["Retry-After"]) == ("rate_limited", "1")
    assert proxy.call("/api/v1/predict/cola", "POST")[0] == 200


def test_the_log_has_only_our_own_words_whatever_the_status(proxy):
    for status in (200, 302, 403, 503):
        for replica in proxy.replicas:
            replica.status = status
        for path in ("/zebrafish", "/admin/zebrafish/", "/static/zebrafish", "/hf/zebrafish", "/result-zebrafish"):
            proxy.call(path, headers={"Host": "zebrafish.example", "Referer": "/zebrafish"})
    proxy.call("/", "ZEBRAFISH")
    proxy.call("/?zebrafish")
    proxy.call("/grounding/?zebrafish", "POST", {"Content-Type": "multipart/form-data; boundary=zebrafish"})
    proxy.call("/files/zebrafish", "POST", {"Content-Length": str(5 * 2**20)})
    wait_for(lambda: '"POST /files" 413' in proxy.log.read_text(), seconds=5)
    assert all(line in proxy.log.read_text() for line in ('"GET /admin" 302', '"GET /" 503', '"POST /grounding" 503'))
    assert "zebrafish" not in proxy.log.read_text().lower()

import asyncio
import json
import math
import threading
from ipaddress import ip_network
from types import SimpleNamespace

import limits
import pytest
from django.urls import path as django_path
from prometheus_client import generate_latest

from demo_site import urls
from inference.server import access_log, app, clients
from inference.server.app import Front
from inference.serving.startup import Startup
from inference.web.workloads import FILE, PHOTOS, TEXT, handles, route_of

PREDICT = "/api/v1/predict/cola"


class Held:
    """A WSGI application whose predictions wait until they are released."""

    def __init__(self):
        self.release, self.seen = threading.Event(), []

    def __call__(self, environ, start_response):
        self.seen.append(environ)
        self.thread = threading.current_thread().name
        if environ["PATH_INFO"] == PREDICT:
            assert self.release.wait(30)
        start_response("200 OK", [])
        return (part for part in [b"{}"])


@pytest.fixture
def held(settings):
    settings.QUEUE_TOKENS, settings.CORS_ALLOW_ALL_ORIGINS = 2048, True
    yield (application := Held())
    application.release.set()


def ask(front, path=PREDICT, size=10, headers=(), address="192.0.2.1", closed=None, method="POST"):
    connection = SimpleNamespace(closed=closed or threading.Event(), refused_at=-math.inf)
    scope = {"type": "http", "method": method, "path": path, "query_string": b"", "http_version": "1.1"}
    scope |= {"scheme": "http", "client": (address, 1), "headers": list(headers), "connection": connection}
    sent = []

    async def receive():
        return {"type": "http.request", "body": bytes(size), "more_body": False}

    async def send(message):
        sent.append(message)

    async def run():
        await front(scope, receive, send)
        return sent and SimpleNamespace(
            status=sent[0]["status"], headers=dict(sent[0]["headers"]), body=sent[1]["body"]
        )

    return asyncio.create_task(run())


def test_each_queue_refuses_past_its_tokens_while_the_others_answer(held):
    async def run():
        front = Front(held)
        large = [ask(front, size=4000) for _ in range(2)]
        refused = await ask(front, size=4000, headers=[(b"origin", b"https://example.org")])
        assert (refused.status, json.loads(refused.body)["code"]) == (503, "overloaded")
        assert {"Retry-After", "X-Request-ID", "access-control-allow-origin"} <= refused.headers.keys()
        small = [ask(front) for _ in range(8)]
        assert json.loads((await ask(front, "/tei/cola/predict")).body)["error_type"] == "Overloaded"
        assert b"<h1>The server has too much work" in (await ask(front, "/result/")).body
        assert [(await ask(front, path)).status for path in ("/healthz", "/")] == [200, 200]
        held.release.set()
        assert {answer.status for answer in await asyncio.gather(*large, *small)} == {200}
        assert (await ask(front, size=100_000)).status == 200

    asyncio.run(run())


def test_a_request_whose_client_has_left_is_not_run(held):
    async def run():
        (closed := threading.Event()).set()
        assert not await ask(Front(held), closed=closed)

    asyncio.run(run())
    assert not held.seen


def test_bodies_that_wait_in_memory_are_bounded(held, settings, monkeypatch):
    monkeypatch.setattr(app, "_BODIES_IN_MEMORY", 150_000)
    settings.QUEUE_TOKENS = 10**6

    async def run():
        first = ask(front := Front(held), size=100_000)
        assert (await ask(front, size=100_000)).status == 503
        held.release.set()
        assert [(await first).status, (await ask(front, size=100_000)).status] == [200, 200]

    asyncio.run(run())


def test_a_rate_limit_counts_each_client_and_only_what_runs_a_model(held, settings):
    settings.RATE_LIMIT = limits.parse("2/minute")
    held.release.set()

    async def run():
        front = Front(held)
        answers = [await ask(front, headers=[(b"x-forwarded-for", b"10.0.0.%d" % n)]) for n in range(3)]
        assert [answer.status for answer in answers] == [200, 200, 429]
        assert 50 < int(answers[2].headers["Retry-After"]) <= 60
        assert [(await ask(front, address="192.0.2.2")).status, (await ask(front, "/healthz")).status] == [200, 200]

    asyncio.run(run())


@pytest.mark.parametrize(
    ("workload", "method", "queue", "second_status"),
    [
        (TEXT, "GET", "small", 429),
        (PHOTOS, "POST", "photos", 429),
        (PHOTOS, "GET", "pages", 200),
        (FILE, "POST", "pages", 200),
    ],
)
def test_a_new_routes_queue_and_rate_limit_follow_from_its_declaration(
    held, settings, request, workload, method, queue, second_status
):
    settings.RATE_LIMIT = limits.parse("1/minute")
    settings.ROOT_URLCONF = (*urls.urlpatterns, django_path("new/", handles(workload)(lambda request: None)))
    request.addfinalizer(route_of.cache_clear)

    async def run():
        front = Front(held)
        return [(await ask(front, "/new/", method=method)).status for _ in range(2)]

    assert asyncio.run(run()) == [200, second_status]
    assert held.thread.startswith(queue)


def test_requests_are_refused_while_models_are_prepared_and_wait_while_they_load(held, monkeypatch):
    prepared, loading, loaded = threading.Event(), threading.Event(), threading.Event()
    monkeypatch.setattr("inference.serving.startup.live_models", SimpleNamespace(start=loading.set, first_load=loaded))
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr(app, "startup", startup := Startup())
    startup.begin(prepared.wait)
    held.release.set()

    async def run():
        front = Front(held)
        refused = await ask(front)
        assert (refused.status, json.loads(refused.body)["code"]) == (503, "not_ready")
        assert b"<h1>The server is starting" in (await ask(front, "/")).body
        prepared.set()
        assert loading.wait(30)
        waiting = ask(front)
        for path in ("/healthz", "/readyz", "/static/site.css", "/admin/"):
            assert (await ask(front, path)).status == 200
        assert not waiting.done()
        loaded.set()
        assert (await waiting).status == 200

    asyncio.run(run())


@pytest.mark.parametrize(("length", "status"), [(8000, 302), (8001, 414)])
def test_a_redirect_to_an_address_that_no_server_would_take_is_a_refusal(length, status):
    def redirect(environ, start_response):
        start_response("302 Found", [("Location", "/".ljust(length, "a"))])
        return (part for part in [b""])

    async def run():
        answer = await ask(Front(redirect), "/admin/")
        assert (answer.status, "Location" in answer.headers) == (status, status == 302)

    asyncio.run(run())


@pytest.mark.parametrize(
    ("method", "path", "logged"),
    [
        ("POST", PREDICT, f"POST {PREDICT}"),
        ("POST", "/api/v1/predict/zebrafish", "POST /api/v1/predict/<task>"),
        ("GET", "/tei/mnli/health/", "GET /tei/mnli/health"),
        ("GET", "/hf/zebrafish/info", "GET /hf/<task>/info"),
        ("ZEBRAFISH", "/", "- /"),
        ("GET", "/zebrafish", "GET -"),
        ("GET", "/static/zebrafish.css", "GET /static/"),
        ("GET", "/admin/a zebrafish swam", "GET /admin/<url>"),
        ("GET", "/admin/auth/user/zebrafish/change/", "GET /admin/auth/user/<path:object_id>/change/"),
        ("GET", "/files/12345678-1234-1234-1234-123456789012/", "GET /files/<uuid:job_id>/"),
    ],
)
def test_the_access_log_has_the_route_and_nothing_that_the_visitor_chose(
    held, monkeypatch, caplog, method, path, logged
):
    monkeypatch.setattr(access_log.logger, "handlers", [caplog.handler])
    held.release.set()

    async def run():
        await ask(Front(held), path, method=method)

    asyncio.run(run())
    assert caplog.messages[-1].startswith(f'"{logged}" 200')
    assert b"zebrafish" not in generate_latest()


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
        ("10.0.0.1", "198.51.100.1, 192.0.2.1", "192.0.2.1"),
        ("10.0.0.1", "192.0.2.1, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.1", "", "10.0.0.1"),
    ],
)
def test_only_trusted_proxies_can_name_the_client(settings, peer, forwarded, client):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    clients._is_proxy.cache_clear()
    assert clients.client_address(peer, forwarded) == client

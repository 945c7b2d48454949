"""Two replicas of the shipped models behind the shipped nginx configuration, with PostgreSQL and a shared folder."""

import json
import re
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from benchmarks.servers import free_port
from groundedbert.paths import SHIPPED_WEIGHTS
from tests.deployment.services import nginx
from tests.end_to_end.site import DISPUTED, PASSWORD, Site, wait_for

PREDICT, BODY = "/api/v1/predict/cola", json.dumps({"sentence": DISPUTED})


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    shared = {"DATABASE_URL": postgres.new_database("cluster"), "GROUNDEDBERT_STORAGE": str(folder / "storage")}
    shared |= {"GROUNDEDBERT_HTTPS": "true", "DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    replicas = [Site(shared | {"GROUNDEDBERT_HOME": str(folder / name)}, free_port()) for name in ("one", "two")]
    try:
        with ThreadPoolExecutor(2) as pool:  # Together, so that both want to migrate and to export.
            list(pool.map(Site.start, replicas))
        replicas[0].manage(
            "createsuperuser", "--no-input", "--username=admin", "--email=", DJANGO_SUPERUSER_PASSWORD=PASSWORD
        )
        with nginx(folder, [replica.port for replica in replicas]) as (port, log):
            trust = ssl.create_default_context(cafile=folder / "certificate.pem")

            def call(path, body=None, headers=None, source="127.0.0.1"):
                with closing(HTTPSConnection("127.0.0.1", port, context=trust, source_address=(source, 0))) as client:
                    headers = {"Content-Type": "application/json"} | (headers or {})
                    client.request("GET" if body is None else "POST", path, body, headers)
                    response = client.getresponse()
                    response.text = response.read().decode()
                    return response

            yield SimpleNamespace(replicas=replicas, call=call, log=log, origin=f"https://127.0.0.1:{port}")
    finally:
        for replica in replicas:
            replica.kill()


def default_of(replica):
    return replica.call(PREDICT, BODY, {"X-Forwarded-Proto": "https"})[1]["model"]


def test_a_checkpoint_activated_through_one_replica_is_served_by_both_within_five_seconds(cluster):
    """The other replica has never seen it, and its encoder is as large as the shipped one."""
    arguments = SHIPPED_WEIGHTS / "cola-small", "--task=cola", "--name=new", "--default"
    assert cluster.replicas[0].manage("add_checkpoint", *arguments).returncode == 0
    wait_for(lambda: {default_of(replica) for replica in cluster.replicas} == {"new"}, seconds=5)
    assert cluster.replicas[1].manage("enable", "cola-small", "--default").returncode == 0
    wait_for(lambda: {default_of(replica) for replica in cluster.replicas} == {"cola-small"}, seconds=5)


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_stopping_a_replica_under_load_loses_no_request(cluster, how):
    done, statuses, replica = threading.Event(), [], cluster.replicas[how == "kill"]

    def client(number):
        while not done.wait(0.02):
            statuses.append(cluster.call(PREDICT, BODY, source=f"127.0.1.{number}").status)

    def keep_going():
        enough = len(statuses) + 200
        wait_for(lambda: len(statuses) > enough)

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(client, number) for number in range(1, 9)]
        try:
            keep_going()
            if how == "terminate":
                replica.server.process.terminate()
                assert replica.server.process.wait(20) == 0
            replica.kill()
            keep_going()
            replica.start()
            keep_going()
        finally:
            done.set()
    assert [client.exception() for client in clients] == [None] * 8
    assert set(statuses) == {200}
    assert f'{PREDICT}" 200' in replica.server.log.read_text()


def test_a_login_works_over_tls_on_both_replicas_and_a_lock_out_hits_only_its_client(cluster):
    def log_in(password, source):
        page = cluster.call("/admin/login/")
        assert "max-age" in page.headers["Strict-Transport-Security"]
        (token,) = re.findall(r'csrfmiddlewaretoken" value="(\w+)', page.text)
        headers = {"Cookie": page.headers["Set-Cookie"].partition(";")[0], "Origin": cluster.origin}
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        form = urlencode({"username": "admin", "password": password, "csrfmiddlewaretoken": token, "next": "/admin/"})
        return cluster.call("/admin/login/", form, headers, source)

    assert [log_in("wrong", "127.0.3.1").status for _ in range(5)][-1] == 429
    (session,) = (c for c in log_in(PASSWORD, "127.0.3.2").headers.get_all("Set-Cookie") if c.startswith("sessionid"))
    assert "Secure" in session
    assert {cluster.call("/admin/", headers={"Cookie": session.partition(";")[0]}).status for _ in range(6)} == {200}


def test_a_database_outage_spares_predictions_and_ends_by_itself(cluster, postgres):
    postgres.stop()
    try:
        for _ in range(8):
            assert cluster.call(PREDICT, BODY).status == 200
            time.sleep(0.25)
        refusal = cluster.call("/api/v1/jobs/1", headers={"Authorization": "Bearer key"})
        assert (refusal.status, json.loads(refusal.text)["code"]) == (503, "database_unavailable")
        assert "cannot use its database" in cluster.replicas[0].manage("enable", "cola-small").stderr
    finally:
        postgres.start()
    submit = "from inference.jobs.checkpoint_jobs import submit; submit('enable', 'cola-small', 'test')"
    cluster.replicas[0].manage("shell", "-c", submit)
    finished = "print(Job.objects.filter(status='done').count())"
    wait_for(lambda: cluster.replicas[1].manage("shell", "-v0", "-c", finished).stdout.strip() == "1")
    for replica in cluster.replicas:
        assert "Following the registry works again" in replica.server.log.read_text()


@pytest.mark.parametrize("query", ["a+" * 1500, "a" * 7900, "%C3%A9" * 1300], ids=["words", "longest", "escapes"])
def test_long_links_that_are_redirected_leave_the_site_up(cluster, query):
    for path in ("/admin/", "/zero-shot") * 6:
        assert cluster.call(f"{path}?q={query}").status in (301, 302, 414)
    assert cluster.call(PREDICT, BODY).status == 200


def test_logs_share_request_ids_and_hold_no_text(cluster):
    for path in ("/result/?sentence=A+zebrafish+swam.", "/zebrafish", "/?" + "zebrafish" * 1000, "/admin/zebrafish"):
        cluster.call(path, headers={"Referer": "/?zebrafish"})
    assert cluster.call("/", headers={"Host": "zebrafish.example"}).status == 400
    too_large = cluster.call(f"{PREDICT}?zebrafish", "", {"Content-Length": str(5 * 2**20)})
    assert json.loads(too_large.text)["code"] == "body_too_large"
    request_id = cluster.call(f"{PREDICT}?zebrafish", BODY).headers["X-Request-ID"]
    logs = [cluster.log, *(replica.server.log for replica in cluster.replicas)]
    wait_for(lambda: sum(request_id in log.read_text() for log in logs) == 2, seconds=5)
    assert not any("zebrafish" in log.read_text() for log in logs)

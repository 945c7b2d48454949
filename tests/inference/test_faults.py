import errno
import os
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile, TemporaryUploadedFile
from django.db import OperationalError, connection
from django.test import Client
from django.utils import timezone
from pytest_django.asserts import assertContains
from rest_framework.authtoken.models import Token

from inference.jobs import checkpoint_jobs, upkeep
from inference.models import FileJob, Job
from inference.serving.live import live_models
from inference.storage.faults import Outages

GOOD, POISON = "It rained all night.", "The soup is cold."


@pytest.fixture
def visitor(site):
    return Client(raise_request_exception=False)


@pytest.fixture
def poisoned(site, monkeypatch):
    """Every engine fails on a batch that has the word "soup"."""
    predictor = live_models.loaded.defaults["cola"].pipeline
    soup, engine = predictor.tokenizer.backend.token_to_id("soup"), type(predictor.engine)

    def run(self, batch, alone, real=engine.__call__):
        if soup in batch["input_ids"]:
            raise RuntimeError("broken")
        return real(self, batch, alone)

    monkeypatch.setattr(engine, "__call__", run)


def disk_full(*_args, **_kwargs):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def send_file(client, text=GOOD):
    return client.post("/files/", {"task": "cola", "file": SimpleUploadedFile("a.txt", text.encode())})


def test_an_input_that_breaks_the_engine_fails_alone_everywhere(poisoned, ask, client, work):
    good, bad = ask({"inputs": [{"sentence": GOOD}, {"sentence": POISON}]}).json()["results"]
    assert good == ask({"sentence": GOOD}).json() | {"probabilities": pytest.approx(good["probabilities"])}
    assert (bad["code"], bad["index"]) == ("engine_error", 1)
    assert ask({"sentence": POISON}).status_code == 500
    foreign = client.post("/hf/cola", {"inputs": [GOOD, POISON]}, content_type="application/json")
    assert (foreign.status_code, foreign.json()["index"]) == (500, 1)
    assertContains(client.post("/result/", {"sentence": f"{GOOD} {POISON}"}), "The model failed on this input.")
    assertContains(client.post("/result/", {"sentence": POISON}), "The model failed", status_code=500)
    page = send_file(client, f"{GOOD}\n{POISON}")["Location"]
    work()
    assertContains(client.get(page), "1 could not be scored")


def test_without_its_database_the_site_still_predicts_and_says_what_else_is_wrong(visitor, ask, admin_user, caplog):
    def outage(*_):
        raise OperationalError("connection to db.internal refused")

    visitor.force_login(admin_user)
    with connection.execute_wrapper(outage):
        assert ask({"sentence": GOOD}).status_code == 200
        assert [visitor.get(path).status_code for path in ("/", f"/result/?sentence={GOOD}", "/readyz")] == [200] * 3
        for path in ("/admin/", "/files/"):
            assertContains(response := visitor.get(path), "cannot use its database", status_code=503)
            assert b"db.internal" not in response.content
        answer = visitor.get("/api/v1/jobs/1", headers={"Authorization": "Bearer key"})
        assert (answer.json()["code"], answer["Retry-After"]) == ("database_unavailable", "30")


def test_a_lasting_outage_is_logged_once(db, caplog):
    outages = Outages("The loop")
    for fails in (True, True, True, False, False):
        with outages.survived():
            if fails:
                raise OperationalError("refused")
    assert caplog.messages == ["The loop failed, and keeps trying: refused", "The loop works again."]


def test_a_full_disk_refuses_uploads_clearly(visitor, admin_user, archive, ask, monkeypatch):
    monkeypatch.setattr(TemporaryUploadedFile, "write", disk_full)
    assertContains(send_file(visitor), "The disk is full", status_code=507)
    headers = {"Authorization": f"Bearer {Token.objects.create(user=admin_user)}"}
    answer = visitor.post("/api/v1/checkpoints", {"name": "x", "task": "cola", "file": archive}, headers=headers)
    assert (answer.status_code, answer.json()["code"]) == (507, "disk_full")
    assert ask({"sentence": GOOD}).status_code == 200


def test_a_full_disk_fails_a_job_clearly(site, client, work, monkeypatch):
    page = send_file(client)["Location"]
    monkeypatch.setattr("groundedbert.kinds.classifier.scored_files.ResultWriter.save", disk_full)
    work()
    assertContains(client.get(page), "The disk is full")
    assert not [*site.glob("uploads/*"), *site.glob("results/*"), *site.glob("scratch/*")]


@pytest.fixture
def running(site, settings):
    def start(replica, minutes_ago=0):
        job = checkpoint_jobs.submit(Job.Kind.ENABLE, "tiny-cola", "test")
        job.update(status="running", replica=replica, heartbeat=timezone.now() - timedelta(minutes=minutes_ago))
        return job

    made = [start(settings.REPLICA, 10), start("alive"), start("dead", 10)]
    return lambda: [Job.objects.get(pk=job.pk).status for job in made]


def test_a_replica_that_starts_gives_up_only_its_own_jobs(running):
    upkeep.give_up_running("switches", "It stopped.")
    assert running() == ["failed", "running", "running"]


def test_a_replica_that_stops_hands_its_jobs_back(running):
    upkeep.hand_back()
    assert running() == ["queued", "running", "running"]


def test_a_silent_replicas_jobs_are_given_up(running):
    upkeep.tend()
    assert running() == ["running", "running", "failed"]


def test_upkeep_removes_only_what_nothing_refers_to(site, client):
    send_file(client)
    stale = [site / "uploads/orphan", site / "graphs" / f"{'a' * 32}-1"]
    kept = [site / "uploads/fresh", site / FileJob.objects.get().upload, site / "checkpoints" / ("b" * 32)]
    for path in (stale[0], kept[0]):
        path.touch()
    for path in (stale[1], kept[2]):
        path.mkdir(parents=True)
    for path in (stale[0], kept[1]):
        os.utime(path, (0, 0))
    upkeep.tend()
    assert [path.exists() for path in (*stale, *kept)] == [False, False, True, True, True]

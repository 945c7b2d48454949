import io
import os
import tempfile
from datetime import timedelta

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone
from pytest_django.asserts import assertContains, assertRedirects

from groundedbert.kinds.classifier.scoring import Scorer, measure
from inference import registry
from inference.jobs import file_scratch, upkeep
from inference.jobs.file_jobs import discard
from inference.jobs.lifecycle import give_up, perform
from inference.models import FileJob

ROWS = b"sentence,label\nIt rained all night.,1\n,1\nRained it night all.,1\n"


@pytest.fixture
def send(site, client):
    def post(content=ROWS, name="rows.csv", **fields):
        return client.post("/files/", {"task": "cola", "file": SimpleUploadedFile(name, content), **fields})

    return post


def stored(site):
    return [
        path.parent.name
        for folder in ("uploads", "results", "previews", "scratch")
        for path in site.glob(f"{folder}/*")
    ]


def test_a_file_is_scored_on_the_worker_and_measured_against_its_labels(site, client, send, work):
    page = send()["Location"]
    assertContains(client.get(page), "Waiting to start")
    work()
    for text in ("3 rows", "1 could not be scored", "accuracy 0.500", "on 2 of 3 rows", "<td>1</td><td>1</td>"):
        assertContains(client.get(page), text)
    lines = client.get(f"{page}download/").getvalue().decode("utf-8-sig").splitlines()
    assert [line.split(",")[2] for line in lines] == ["label", "acceptable", "", "unacceptable"]
    assert stored(site) == ["results", "previews"]


def test_a_workbook_comes_back_as_a_workbook(client, send, work):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["Mine"], ["It rained all night."]):
        book.active.append(row)
    book.save(content)
    page = send(content.getvalue(), "rows.xlsx", columns="mine")["Location"]
    work()
    result = openpyxl.load_workbook(io.BytesIO(client.get(f"{page}download/").getvalue()))
    assert [cell.value for cell in result.active[2]][:2] == ["It rained all night.", "acceptable"]


def test_only_the_uploader_sees_a_job(send, work):
    page, stranger = send()["Location"], Client()
    work()
    assert {
        stranger.get(page).status_code,
        stranger.post(page).status_code,
        stranger.get(f"{page}download/").status_code,
    } == {404}
    assert b"rows.csv" not in stranger.get("/files/").content


def test_a_result_expires_or_can_be_deleted_at_once(site, client, send, work):
    expired, deleted = send()["Location"], send()["Location"]
    work()
    client.post(deleted)
    FileJob.objects.update(expires=timezone.now())
    assert client.get(f"{expired}download/").status_code == 404
    discard(FileJob.expired())
    assert (stored(site), FileJob.objects.count()) == ([], 0)


@pytest.mark.parametrize(("content", "cause"), [(b"a,b\n1,2\n", "It has: a, b."), (ROWS, "limit of 2 rows")])
def test_a_file_that_cannot_be_scored_says_why_and_is_not_kept(site, client, send, work, settings, content, cause):
    settings.MAX_FILE_ROWS = 2
    page = send(content)["Location"]
    work()
    assertContains(client.get(page), cause)
    assert stored(site) == []


def test_size_and_waiting_files_are_limited(send, settings):
    settings.MAX_FILE_BYTES = 6 * 2**20
    assert [send(b"a" * size * 2**20).status_code for size in (7, 5, 1, 1, 1)] == [413, 302, 302, 302, 429]


def test_the_page_shows_what_was_judged_as_text(client, send, work):
    rows = "".join(f"{number},It rained all night.\n" for number in range(6))
    page = send(f"id,Text\n0,<b>Rained</b> it night all.\n{rows}".encode())["Location"]
    work()
    response, verdicts = client.get(page), client.get(f"{page}download/").getvalue().count(b".,acceptable,")
    assertContains(response, "the column “Text”, below the header in row 1")
    assertContains(response, "&lt;b&gt;Rained&lt;/b&gt; it night all.")
    assertContains(response, "It rained all night.", count=4)
    assertContains(response, f"<strong>{verdicts}</strong> acceptable")
    assertContains(response, f"<strong>{7 - verdicts}</strong> unacceptable")
    assert "Rained" not in str(FileJob.objects.values().get())


def test_a_refusals_page_has_the_form_that_mends_it(client, send, work):
    content = b"Unit\tmine\n\nid\tmine\n1\tIt rained all night.\n"
    page = send(content, "rows.txt", columns="mine")["Location"]
    work()
    for text in ("Set the header row option to 1 or 3.", 'name="header_row"', 'name="columns" value="mine"'):
        assertContains(client.get(page), text)
    page = send(content, "rows.txt", columns="mine", header_row=3)["Location"]
    work()
    download = client.get(f"{page}download/")
    assert download.filename == "rows-scored.tsv"
    assert b"1\tIt rained all night.\tacceptable" in download.getvalue()


def test_a_second_click_on_score_finds_the_first_ones_job(client, send):
    token = client.get("/files/").context["csrf_token"]
    first = send(csrfmiddlewaretoken=token)["Location"]
    del client.cookies["sessionid"]  # The second click cuts the first one's answer short.
    assert send(csrfmiddlewaretoken=token)["Location"] == first
    assert client.get(first).status_code == 200
    send(csrfmiddlewaretoken=token, truncate="on")
    send(ROWS + b"It rains.,1\n", csrfmiddlewaretoken=token)
    assert FileJob.objects.count() == 3
    assert send(csrfmiddlewaretoken=token)["Location"] == first


def test_a_second_click_on_delete_leads_to_the_list_too(client, send):
    page = send()["Location"]
    for _ in range(2):
        assertRedirects(client.post(page), "/files/")


@pytest.mark.parametrize(("content", "outcome"), [(ROWS, "Download"), (b"a,b\n", "Try again")])
def test_a_files_lifetime_starts_when_its_job_ends(client, send, work, content, outcome):
    page = send(content)["Location"]
    FileJob.objects.update(expires=timezone.now() - timedelta(days=1))
    discard(FileJob.expired())
    assertContains(client.get(page), "Waiting to start")
    work()
    discard(FileJob.expired())
    assertContains(client.get(page), outcome)


def test_the_first_outcome_of_a_job_stands(send):
    def outlive_being_given_up(job):
        give_up([job], "Its server has gone silent.")
        job.update(message="A late step.")
        return "All is well."

    send()
    perform(FileJob.objects.all(), outlive_being_given_up)
    assert FileJob.objects.values_list("status", "message").get() == (
        "failed",
        "Its server has gone silent. Start it again.",
    )
    send()
    late = FileJob.unfinished().get()
    perform(FileJob.unfinished(), lambda job: "")
    give_up([late], "Too late.")
    assert FileJob.objects.get(pk=late.pk).status == "done"


def test_a_job_that_is_deleted_as_it_runs_is_abandoned_and_leaves_nothing(site, client, send, work, monkeypatch):
    def rows(self, progress, real=Scorer.rows):
        seen.extend([file_scratch.is_abandoned(), tempfile.gettempdir().startswith(str(site / "scratch"))])
        client.post(page)
        seen.append(file_scratch.is_abandoned())
        yield from real(self, progress)

    page, seen = send()["Location"], []
    monkeypatch.setattr(Scorer, "rows", rows)
    work()
    assert (seen, stored(site)) == ([False, True, True], [])


def test_what_killed_processes_wrote_is_removed(site, send, settings):
    send()
    FileJob.objects.update(status="running", replica=settings.REPLICA)
    job = FileJob.objects.get()
    for name in (f"scratch/file-job-{job.pk}/result", job.result, job.preview, "scratch/tmp1.upload.csv"):
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text("It rained all night.")
        os.utime(site / name, (0, 0))
    (arriving := site / "scratch/tmp2.upload.csv").touch()
    upkeep.give_up_running("files", "It was killed.")
    upkeep.tend()
    assert (stored(site), arriving.exists()) == (["scratch"], True)


def test_a_file_is_not_scored_by_a_model_that_takes_the_name_while_it_is_read(
    client, send, work, second, trained_folder, monkeypatch
):
    def replace_the_model(*arguments):
        registry.remove("second", "admin")
        registry.add(trained_folder("cola"), "second", "cola", (), "admin", str)
        return measure(*arguments)

    monkeypatch.setattr("inference.jobs.file_jobs.measure", replace_the_model)
    page = send(model="second")["Location"]
    work()
    assertContains(client.get(page), "The checkpoint second was deleted before this could be finished.")

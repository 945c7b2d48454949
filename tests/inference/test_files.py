import io

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone
from pytest_django.asserts import assertContains

from inference.files.jobs import discard_expired
from inference.models import FileJob

ROWS = b"sentence,label\nIt rained all night.,1\n,1\nRained it night all.,1\n"


@pytest.fixture
def send(site, client):
    def post(content=ROWS, name="rows.csv", **fields):
        return client.post("/files/", {"task": "cola", "file": SimpleUploadedFile(name, content), **fields})

    return post


def stored(site):
    return [path.parent.name for folder in ("uploads", "results") for path in site.glob(f"{folder}/*")]


def test_a_file_is_scored_on_the_worker_and_measured_against_its_labels(site, client, send, work):
    page = send()["Location"]
    assertContains(client.get(page), "Waiting to start")
    work()
    for text in ("3 rows", "1 could not be scored", "accuracy 0.500", "<td>1</td><td>1</td>"):
        assertContains(client.get(page), text)
    lines = client.get(f"{page}download/").getvalue().decode("utf-8-sig").splitlines()
    assert [line.split(",")[2] for line in lines] == ["label", "acceptable", "", "unacceptable"]
    assert stored(site) == ["results"]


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
    discard_expired()
    assert (stored(site), FileJob.objects.count()) == ([], 0)


@pytest.mark.parametrize(("content", "cause"), [(b"a,b\n1,2\n", "no header row"), (ROWS, "limit of 2 rows")])
def test_a_file_that_cannot_be_scored_says_why_and_is_not_kept(site, client, send, work, settings, content, cause):
    settings.MAX_FILE_ROWS = 2
    page = send(content)["Location"]
    work()
    assertContains(client.get(page), cause)
    assert stored(site) == []


def test_size_and_waiting_files_are_limited(send, settings):
    settings.MAX_FILE_BYTES = 6 * 2**20
    assert [send(b"a" * size * 2**20).status_code for size in (7, 5, 1, 1, 1)] == [413, 302, 302, 302, 429]

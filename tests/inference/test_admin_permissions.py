"""Staff with only some permissions, and uploads from those who are no longer logged in."""

import re

import pytest
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest_django.asserts import assertContains, assertNotContains
from rest_framework.authtoken.models import Token

from inference.jobs import checkpoint_jobs
from inference.models import Checkpoint, EvaluationSet, Job

ADD = "/admin/inference/checkpoint/add/"
ADD_SET = "/admin/inference/evaluationset/add/"


@pytest.fixture
def log_in(client, django_user_model):
    def with_permissions(*codenames):
        user = django_user_model.objects.create_user("+".join(codenames), is_staff=True)
        user.user_permissions.set(Permission.objects.get(codename=codename) for codename in codenames)
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        return user

    return with_permissions


def large_file():
    return SimpleUploadedFile("a.zip", bytes(5 * 2**20))


def test_one_who_may_only_add_sees_the_result_of_an_upload_and_no_more(site, client, log_in, archive, work):
    log_in("add_checkpoint")
    job = client.post(ADD, {"name": "mine", "task": "cola", "file": archive})["Location"]
    work()
    result = client.get(job, follow=True)
    assertContains(result, "mine passed its checks and is offered.")
    assertContains(result, "Labels, inferred from its answers")
    page = f"/admin/inference/checkpoint/{Checkpoint.objects.get(name='mine').pk}/change/"
    assert (client.get(page).status_code, client.post(page, {"change": "default"}).status_code) == (403, 403)


def test_one_who_may_only_add_can_upload_and_poll_with_a_token(site, client, log_in, archive, work):
    token = {"Authorization": f"Bearer {Token.objects.create(user=log_in('add_checkpoint')).key}"}
    accepted = client.post("/api/v1/checkpoints", {"name": "mine", "task": "cola", "file": archive}, headers=token)
    work()
    assert client.get(accepted["Location"], headers=token).json()["report"]["inferred"]


def test_one_who_may_only_add_evaluation_sets_is_told_that_it_worked(empty_site, client, log_in):
    log_in("add_evaluationset")
    file = SimpleUploadedFile("one.csv", b"sentence,label\nIt rained.,acceptable\n")
    assertContains(client.post(ADD_SET, {"name": "one", "task": "cola", "file": file}, follow=True), "was added")


def test_one_who_may_only_view_changes_nothing(client, log_in, second):
    log_in("view_checkpoint")
    page = f"/admin/inference/checkpoint/{second.pk}/change/"
    assertNotContains(client.get(page), "Make default")
    assert client.post(page, {"change": "default"}).status_code == 403
    assert client.post(page.replace("change", "delete"), {"post": "yes"}).status_code == 403
    assert client.get(ADD).status_code == 403


@pytest.mark.parametrize(
    "codenames",
    [
        "add_checkpoint",
        "view_checkpoint",
        "change_checkpoint",
        "view_checkpoint delete_checkpoint",
        "change_evaluationset",
    ],
)
def test_no_link_leads_to_a_page_that_is_forbidden(client, log_in, second, work, codenames):
    data = EvaluationSet.objects.create(name="one", task="cola", examples=[[["It rained."], "acceptable"]], size=1)
    checkpoint_jobs.submit(Job.Kind.EVALUATE, "second", "admin", set=data.pk)
    Job.objects.create(kind=Job.Kind.CHECK, checkpoint="refused", status=Job.Status.FAILED)
    work()
    log_in(*codenames.split())
    seen, waiting = set(), {"/admin/"}
    while waiting:
        seen.add(path := waiting.pop())
        page = client.get(path)
        assert page.status_code == 200, path
        waiting |= set(re.findall(r'href="(/admin/inference/[^"?]*)', page.text)) - seen
    assert len(seen) > 3


@pytest.mark.parametrize(
    ("path", "login"),
    [(ADD, "/admin/login/"), (ADD_SET, "/admin/login/"), ("/files/", "/unlock/"), ("/grounding/", "/unlock/")],
)
def test_an_upload_after_logging_out_leads_to_the_login_page(empty_site, client, settings, path, login):
    settings.API_KEYS = ["a key"]
    response = client.post(path, {"name": "mine", "task": "cola", "file": large_file()})
    assert (response.status_code, response["Location"]) == (302, f"{login}?next={path}")
    assert not hasattr(response.wsgi_request, "_files")


def test_the_login_page_takes_no_large_body(empty_site, client):
    assert client.post("/admin/login/", {"file": large_file()}).status_code == 413


def test_an_upload_with_a_revoked_token_is_told_so(empty_site, client):
    response = client.post("/api/v1/checkpoints", {"file": large_file()}, headers={"Authorization": "Bearer revoked"})
    assert (response.status_code, response.json()["error"]) == (401, "Invalid token.")

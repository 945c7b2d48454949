import shutil
from pathlib import Path

import pytest
from rest_framework.authtoken.models import Token

from inference.models import Change, Job

pytestmark = pytest.mark.usefixtures("site")


@pytest.fixture
def token(admin_user):
    return {"Authorization": f"Bearer {Token.objects.create(user=admin_user).key}"}


def test_an_upload_with_a_token_is_checked_and_can_become_the_default(client, token, archive, work, ask):
    fields = {"name": "mine", "task": "cola", "file": archive, "default": "true"}
    accepted = client.post("/api/v1/checkpoints", fields, headers=token)
    assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
    work()
    job = client.get(accepted["Location"], headers=token).json()
    assert (job["status"], job["report"]["inferred"]) == ("done", True)
    assert ask({"sentence": "It rained."}).json()["model"] == "mine"
    assert Change.objects.first().who == "admin"


def test_a_hub_id_comes_as_json_and_is_not_the_default_unless_asked(client, token):
    body = {"name": "mine", "task": "cola", "hub_id": "example/model", "labels": ["unacceptable", "acceptable"]}
    client.post("/api/v1/checkpoints/", body | {"default": False}, content_type="application/json", headers=token)
    assert Job.objects.get().arguments.items() >= {"hub_id": "example/model", "default": False}.items()
    refusal = client.post(
        "/api/v1/checkpoints", body | {"default": "no"}, content_type="application/json", headers=token
    )
    assert (refusal.status_code, refusal.json()["field"]) == (400, "default")


def test_an_upload_can_bring_a_task_of_its_own(client, token, named_classifier, tmp_path, work, ask):
    archive = Path(shutil.make_archive(tmp_path / "model", "zip", named_classifier(("spam", "ham"))))

    def upload(pair):
        with archive.open("rb") as file:
            fields = {"name": "mine", "task": "Mail", "file": file, "pair": pair}
            return client.post("/api/v1/checkpoints", fields, headers=token)

    assert upload("no").json()["field"] == "pair"
    assert upload("0").status_code == 202
    work()
    assert set(ask({"text": "Buy now!"}, "mail").json()["probabilities"]) == {"spam", "ham"}


def test_only_staff_with_a_token_may_upload(client, django_user_model):
    visitor = Token.objects.create(user=django_user_model.objects.create_user("visitor")).key
    for header, status in {"": 401, "Bearer wrong": 401, f"Token {visitor}": 403}.items():
        for response in (
            client.post("/api/v1/checkpoints", headers={"Authorization": header}),
            client.get("/api/v1/jobs/1", headers={"Authorization": header}),
        ):
            assert (response.status_code, set(response.json())) == (status, {"error", "code"})

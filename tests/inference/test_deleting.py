"""Deleting a checkpoint: when it is refused, what jobs on it say, and what a later one of that name shows."""

import pytest
from pytest_django.asserts import assertContains, assertNotContains
from rest_framework.authtoken.models import Token

from groundedbert.kinds.classifier import predictor
from inference import registry
from inference.jobs import checkpoint_jobs
from inference.models import Change, Checkpoint, Evaluation, EvaluationSet, Job
from inference.storage import checkpoint_files

pytestmark = pytest.mark.usefixtures("site")

LIST = "/admin/inference/checkpoint/"
DELETED = "The checkpoint second was deleted before this could be finished."


@pytest.fixture
def data():
    return EvaluationSet.objects.create(name="one", task="cola", examples=[[["It rained."], "acceptable"]], size=1)


@pytest.fixture
def add_again(trained_folder):
    return lambda name="second": registry.add(trained_folder("cola"), name, "cola", (), "successor", str)


def delete(checkpoint):
    registry.remove(checkpoint.name, "test")
    checkpoint_files.delete_checkpoint(checkpoint.folder)  # A test's transaction is never committed.


def page_of(job):
    return f"/admin/inference/job/{job.pk}/change/"


def test_deleting_removes_the_files(admin_client, second, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        admin_client.post(f"{LIST}{second.pk}/delete/", {"post": "yes"})
    assert not second.folder.exists()
    assert Change.objects.first().what == "deleted"


@pytest.mark.parametrize(
    ("name", "reason"), [("tiny-cola", "is the default, so it cannot be deleted"), ("cola-base", "is shipped with")]
)
def test_a_refused_deletion_gives_its_true_reason(admin_client, second, name, reason):
    kept = Checkpoint.objects.get_or_create(name=name, task="cola")[0]
    selection = {"action": "delete_selected", "_selected_action": [second.pk, kept.pk]}
    for response in (
        admin_client.get(f"{LIST}{kept.pk}/delete/", follow=True),
        admin_client.post(f"{LIST}{kept.pk}/delete/", {"post": "yes"}, follow=True),
        admin_client.post(LIST, selection, follow=True),
        admin_client.post(LIST, selection | {"post": "yes"}, follow=True),
    ):
        assertContains(response, f"Nothing was deleted. {name} {reason}")
        assertNotContains(response, "permission")
    assert Checkpoint.objects.filter(pk__in=[second.pk, kept.pk]).count() == 2


@pytest.mark.parametrize("kind", [Job.Kind.SWITCH, Job.Kind.ENABLE, Job.Kind.EVALUATE])
@pytest.mark.parametrize("moment", ["queued", "loading", "loaded"])
def test_a_job_says_that_its_checkpoint_was_deleted_and_spares_its_successor(
    admin_client, second, data, add_again, monkeypatch, kind, moment
):
    load = predictor.load_network

    def replace():
        delete(second)
        add_again()
        registry.disable("second", "successor")

    def load_and_replace(*arguments):
        patch.undo()
        loaded = load(*arguments) if moment == "loaded" else None
        replace()
        return loaded or load(*arguments)

    job = checkpoint_jobs.submit(kind, "second", "admin", keep_previous=False, set=data.pk)
    with monkeypatch.context() as patch:
        if moment == "queued":
            replace()
        else:
            patch.setattr(predictor, "load_network", load_and_replace)
        checkpoint_jobs.run.call(job.pk)
    assertContains(admin_client.get(page_of(job)), DELETED)
    assert not Checkpoint.objects.get(name="second").enabled
    assert Checkpoint.objects.get(name="tiny-cola").is_default
    assert not Evaluation.objects.exists()


def test_an_evaluation_says_that_its_set_was_deleted_while_it_ran(second, data, monkeypatch):
    monkeypatch.setattr(predictor.Predictor, "warm", lambda model: EvaluationSet.objects.all().delete() and model)
    checkpoint_jobs.run.call(checkpoint_jobs.submit(Job.Kind.EVALUATE, "second", "admin", set=data.pk).pk)
    assert (Job.objects.get().message, Evaluation.objects.count()) == ("The evaluation set was deleted.", 0)


def test_a_reused_name_starts_with_no_history(admin_client, second, data, add_again, work):
    registry.disable("second", "predecessor")
    checkpoint_jobs.submit(Job.Kind.EVALUATE, "second", "admin", set=data.pk)
    delete(second)
    work()
    comparison = f"/admin/inference/evaluationset/{data.pk}/change/"
    assertContains(admin_client.get(comparison), DELETED)
    page = admin_client.get(f"{LIST}{add_again().pk}/change/")
    assert [str(change) for change in page.context["changes"]] == ["successor: second added for cola and offered"]
    assertContains(admin_client.get("/admin/inference/change/"), "predecessor")
    assertNotContains(admin_client.get(comparison), DELETED)


def test_an_old_job_says_what_has_become_of_its_checkpoint(admin_client, admin_user, archive, add_again, work):
    token = {"Authorization": f"Bearer {Token.objects.create(user=admin_user).key}"}
    fields = {"name": "mine", "task": "cola", "file": archive, "default": "true"}
    url = admin_client.post("/api/v1/checkpoints", fields, headers=token)["Location"]
    job = Job.objects.get()

    def assert_says(words):
        work()
        assertContains(admin_client.get(page_of(job)), words)
        assertContains(admin_client.get("/admin/inference/job/"), words)
        assert admin_client.get(url, headers=token).json()["message"] == words

    assert_says("mine passed its checks and is the default.")
    registry.make_default("tiny-cola", "test", keep_previous=False)
    assert_says("mine was made the default, and has since been replaced.")
    delete(registry.find("mine"))
    registry.make_default(add_again("mine").name, "successor", keep_previous=False)
    assert_says("mine was made the default, and has since been deleted.")
    assertNotContains(admin_client.get(f"{page_of(job)}?watch=1"), "Open mine")
    assert admin_client.get(url, headers=token).json()["report"] is None


def test_an_old_offer_does_not_claim_that_a_withdrawn_checkpoint_is_offered(admin_client, second, work):
    job = checkpoint_jobs.submit(Job.Kind.ENABLE, "second", "admin")
    work()
    registry.disable("second", "test")
    work()
    assertContains(admin_client.get(page_of(job)), "second was offered, and has since been withdrawn.")

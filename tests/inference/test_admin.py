import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest_django.asserts import assertContains

from inference.models import Change, Checkpoint, EvaluationSet, Job
from inference.serving.live import live_models

pytestmark = pytest.mark.usefixtures("site")

ADD = "/admin/inference/checkpoint/add/"
SENTENCE = {"sentence": "It rained all night."}


def page_of(name):
    return f"/admin/inference/checkpoint/{Checkpoint.objects.get(name=name).pk}/change/"


@pytest.fixture
def staff(client, django_user_model):
    user = django_user_model.objects.create_superuser("admin")
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def test_an_upload_is_checked_shown_and_offered_but_not_made_the_default(staff, archive, work, ask, site):
    job = staff.post(ADD, {"name": "mine", "task": "cola", "file": archive, "default": "on"})["Location"]
    assertContains(staff.get(job), "Queued")
    work()
    page = staff.get(job, follow=True)
    assertContains(page, "Labels, inferred from its answers")
    assertContains(page, "built-in probe set")
    assertContains(staff.post(page_of("mine"), SENTENCE), "This sentence is acceptable English.")
    assert (ask(SENTENCE).json()["model"], ask(SENTENCE | {"model": "mine"}).json()["model"]) == ("tiny-cola", "mine")
    assert not list((site / "uploads").iterdir())


def test_a_refusal_shows_the_reason_and_leaves_nothing_behind(staff, archive, work, site):
    before = set(site.rglob("*"))
    job = staff.post(ADD, {"name": "mine", "task": "mnli", "file": archive})["Location"]
    work()
    assertContains(staff.get(job), "The model has 2 classes, but mnli has 3")
    assert set(site.rglob("*")) == before
    assert not Checkpoint.objects.filter(name="mine").exists()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "Tiny-Cola"}, "already a checkpoint named"),
        ({"name": "cola-large"}, "kept for a shipped checkpoint"),
        ({"name": "../up"}, "letters, digits"),
        ({"hub_id": ""}, "either a file or a hub id"),
        ({"hub_id": "/srv/model"}, "has the form owner/model"),
        ({"labels": "good,bad"}, "must name each of acceptable, unacceptable"),
    ],
)
def test_what_can_be_refused_at_once_is(staff, fields, cause):
    assertContains(staff.post(ADD, {"name": "mine", "task": "cola", "hub_id": "example/model"} | fields), cause)
    assert not Job.objects.exists()


def test_an_upload_past_the_limit_is_refused(staff, settings):
    settings.MAX_UPLOAD_BYTES = 6 * 2**20
    sizes = {5: 302, 7: 413}
    for size, status in sizes.items():
        file = SimpleUploadedFile("a.zip", bytes(size * 2**20))
        assert staff.post(ADD, {"name": "mine", "task": "cola", "file": file}).status_code == status


def test_a_switch_lets_the_old_model_go_and_one_click_brings_it_back(staff, second, work, ask):
    staff.post(page_of("second"), {"change": "default"})
    assert ask(SENTENCE).json()["model"] == "tiny-cola"
    work()
    assert ask(SENTENCE).json()["model"] == "second"
    assert "tiny-cola" not in live_models.loaded.models
    assertContains(staff.get("/admin/inference/checkpoint/"), "Roll back to tiny-cola")
    staff.post(page_of("tiny-cola"), {"change": "default", "keep": "on"})
    work()
    assert (ask(SENTENCE).json()["model"], ask(SENTENCE | {"model": "second"}).status_code) == ("tiny-cola", 200)
    assert [str(change) for change in Change.objects.filter(who="admin").reverse()] == [
        "admin: tiny-cola withdrawn",
        "admin: second made the default in place of tiny-cola",
        "admin: tiny-cola offered",
        "admin: tiny-cola made the default in place of second",
    ]


def test_a_model_that_cannot_load_does_not_become_the_default(staff, second, work, ask):
    (second.folder / "model.safetensors").write_bytes(b"broken")
    job = staff.post(page_of("second"), {"change": "default"})["Location"]
    work()
    assertContains(staff.get(job), "truncated or damaged")
    assert ask(SENTENCE).json()["model"] == "tiny-cola"


def test_the_default_cannot_be_withdrawn(staff):
    assertContains(staff.post(page_of("tiny-cola"), {"change": "disable"}, follow=True), "cannot be withdrawn")
    assert Checkpoint.objects.get(name="tiny-cola").enabled


def test_checkpoints_are_compared_on_an_uploaded_set(staff, second, work):
    rows = b"Text;Label\nIt rained all night.;1\nRained it night all.;0\nThe boys hurt himself.;1\n"
    fields = {"name": "three", "task": "cola", "file": SimpleUploadedFile("three.csv", rows)}
    page = staff.post("/admin/inference/evaluationset/add/", fields)["Location"]
    staff.post(page, {"checkpoint": ["second", "tiny-cola"]})
    work()
    assertContains(staff.get(page), "accuracy 0.667", count=2)
    assertContains(staff.get(page), "Median latency", count=2)
    assert EvaluationSet.objects.get().evaluations.first().confusion == [[1, 1], [0, 1]]


def test_a_bad_evaluation_set_names_its_file_and_line(staff):
    fields = {"name": "bad", "task": "cola", "file": SimpleUploadedFile("bad.csv", b"sentence,label\nHi.,maybe\n")}
    assertContains(staff.post("/admin/inference/evaluationset/add/", fields), "bad.csv, line 2")


def test_logins_are_rate_limited(client, django_user_model):
    django_user_model.objects.create_superuser("admin", password="right")
    attempts = [client.post("/admin/login/", {"username": "admin", "password": word}) for word in [*"12345", "right"]]
    assert [response.status_code for response in attempts] == [200, 200, 200, 200, 429, 429]

"""A task that an admin has added: its place in the registry, the admin, the pages and /files/."""

import html
import json
import re
import shlex

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from pytest_django.asserts import assertContains, assertNotContains

from groundedbert.errors import CheckpointError
from inference import registry
from inference.models import Checkpoint, Evaluation, Job
from inference.registry import site_tasks

LIST = "/admin/inference/checkpoint/"
ROWS = b"Text;Label\nThe dog ran.;Formal\nlol;informal\n"


def defaults():
    return dict(
        Checkpoint.objects.filter(is_default=True).exclude(task__in=["cola", "mnli"]).values_list("task", "name")
    )


def test_the_command_founds_a_task_with_its_first_checkpoint_as_the_default(site, named_classifier, capsys):
    task = "Long-" + "x" * 55
    for name in ("first", "later"):
        call_command("add_checkpoint", named_classifier(("b", "a")), "--task", task, "--name", name, "--pair")
    said = capsys.readouterr().out
    assert f"Reads: text and text_pair\nfirst is the default for {task.lower()}." in said
    assert f"later is offered for {task.lower()}." in said


def test_a_task_leaves_the_site_with_its_last_checkpoint_and_returns_with_any(own_task, client, admin_client, work):
    first, later = own_task(), own_task(name="later")
    with pytest.raises(CheckpointError, match="withdraw the other checkpoints of formality"):
        registry.disable(first.name, "test")
    registry.disable(later.name, "test")
    assertContains(admin_client.get(f"{LIST}{first.pk}/change/"), "takes the task off the site")
    admin_client.post(f"{LIST}{first.pk}/change/", {"change": "disable"})
    work()
    assertNotContains(client.get("/"), "formality")
    assertContains(client.get("/result/?task=formality&text=Hi"), "does not offer that task", status_code=404)
    registry.enable(later.name, "test")
    assert defaults() == {"formality": "later"}
    registry.make_default(first.name, "test", keep_previous=True)
    assertContains(admin_client.get(LIST), "Roll back to later")
    admin_client.post(LIST, {"action": "delete_selected", "_selected_action": [first.pk, later.pk], "post": "yes"})
    assert list(site_tasks.registered()) == ["cola", "mnli"]


def test_the_default_matcher_can_always_be_withdrawn(site, admin_client):
    first, _ = (Checkpoint.objects.create(name=name, task="matching", enabled=True) for name in ("first", "later"))
    Checkpoint.objects.filter(pk=first.pk).update(is_default=True)
    assertContains(admin_client.get(f"{LIST}{first.pk}/change/"), "Withdraw")
    admin_client.post(f"{LIST}{first.pk}/change/", {"change": "disable"})
    assert (defaults(), list(site_tasks.registered())) == ({}, ["cola", "mnli"])


def test_two_uploads_at_once_cannot_give_a_task_two_sets_of_labels(own_task, named_classifier, site):
    def rival(step):
        if step == "Compiling":
            own_task(labels=("high", "low"))

    with pytest.raises(CheckpointError, match=r"has just been added for formality.*high, low"):
        registry.add(named_classifier(("formal", "informal")), "slow", "formality", (), "test", rival)
    assert len(list((site / "checkpoints").iterdir())) == Checkpoint.objects.count() == 3


@pytest.mark.parametrize(("task", "fields"), [("formality", ["text", "text_pair"]), ("sst2", ["sentence"])])
def test_a_verdicts_link_and_curl_call_ask_the_same_task(own_task, client, task, fields):
    for name in ("first", "later"):
        own_task(task, ("positive", "negative"), pair=len(fields) == 2, name=name)
    assertContains(client.get("/"), f'name="task" value="{task}"')
    page = client.post("/result/", {"task": task} | dict.fromkeys(fields, "The dog ran. It rained."))
    headline = page.context["verdict"].headline
    assertContains(client.get(page.context["link"]), headline)
    assertContains(client.get(f"{page.context['link']}&compare=1"), headline, count=2)
    _, url, *_, body = shlex.split(page.context["curl"])
    assert client.post(url, json.loads(body), "application/json").json()["label"] in headline
    assertContains(client.get("/result/?sentence=It+rained."), '<strong id="model-name">tiny-cola')


def test_labels_and_task_names_stay_text(own_task, client):
    labels = ("<b>{0} & co", "card narrow")
    own_task("share", labels)
    page = client.post("/result/", {"task": "share", "text": "The dog ran."}).content.decode()
    assert f"<dt>{html.escape(labels[0])}</dt>" in page
    assert "<b>" not in page
    assert not re.search('class="[^"]*card narrow', page)
    assert page.count('id="share"') == 1


def test_of_a_hundred_labels_the_likeliest_are_shown_first(own_task, client):
    own_task("topic", [f"topic {number}" for number in range(100)])
    page = client.post("/result/", {"task": "topic", "text": "The dog ran."})
    shown, folded = page.content.decode().split("The other 95 labels")
    assert re.findall(r"<dt>(topic \d+)", shown)[0] == page.context["verdict"].label
    assert (shown.count("<progress"), folded.count("<progress")) == (5, 95)


def test_a_files_page_outlives_its_task(own_task, client, work):
    own_task()
    assertContains(client.get("/files/"), "Which formality label fits")
    page = client.post("/files/", {"task": "formality", "file": SimpleUploadedFile("a.csv", ROWS)})["Location"]
    work()
    late = client.post("/files/", {"task": "formality", "file": SimpleUploadedFile("b.csv", ROWS)})["Location"]
    registry.remove("tiny-formality", "test")
    own_task("topic", ("art", "news"), name="tiny-formality")
    work()
    assertContains(client.get(page), "on 2 of 2 rows")
    assertContains(client.get(page), '<th scope="col">informal</th>')
    assertContains(client.get(late), "was deleted before this could be finished")


def test_an_evaluation_set_outlives_its_task_and_is_not_used_for_another_of_that_name(own_task, admin_client, work):
    checkpoint = own_task()
    assertContains(admin_client.post(f"{LIST}{checkpoint.pk}/change/", {"text": "The dog ran."}), "This text is")
    fields = {"name": "two", "task": "formality", "file": SimpleUploadedFile("two.csv", ROWS)}
    page = admin_client.post("/admin/inference/evaluationset/add/", fields)["Location"]
    admin_client.post(page, {"checkpoint": checkpoint.name})
    work()
    assertContains(admin_client.get(page), '<th scope="col">informal</th>')
    registry.remove(checkpoint.name, "test")
    assertContains(admin_client.get(page), "No checkpoint answers this task now.")
    admin_client.post(page, {"checkpoint": own_task(labels=("high", "low")).name})
    work()
    assert "when formality had other fields or labels" in Job.objects.first().message
    assert not Evaluation.objects.exists()

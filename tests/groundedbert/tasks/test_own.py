import json

import pytest

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.tasks.own import TaskError, check_labels, check_task_name, own_task


def test_a_task_name_is_put_in_lower_case():
    assert [check_task_name(name) for name in ("Formality", "CoLA", "a_1-b")] == ["formality", "cola", "a_1-b"]


@pytest.mark.parametrize("name", ["", "my task", "../up", "-x", "é", "\u212aelvin", "a" * 61, "Zero-Shot", "matching"])
def test_a_task_name_that_cannot_stand_in_a_route_is_refused(name):
    with pytest.raises(TaskError):
        check_task_name(name)


def test_labels_that_only_look_alike_stay_apart():
    labels = ("-1", "1", "1,000", "A", "A-", "A+", "+", "-", "1-2", "12", "👩‍💻", "label")
    assert check_labels(labels) == labels
    assert tuple(map(own_task("grade", 1, labels).find_label, labels)) == labels


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a"], "from 2 to 100 labels, not 1"),
        ([str(number) for number in range(101)], "not 101"),
        (["Not spam", "not_spam"], "are the same"),
        (["1", "1.0"], "are the same"),
        (["a", " "], "blank"),
        (["a", "b" * 101], "longer than"),
        (["a", "b\x1b[0m"], "cannot be printed"),
        (["a", "b\ud800"], "cannot be printed"),
    ],
)
def test_unusable_labels_are_refused(labels, cause):
    with pytest.raises(TaskError, match=cause):
        check_labels(labels)


def test_tasks_are_equal_whatever_their_label_order_and_training_file():
    task = own_task("stars", 1, ["10", "b", "2", "A", "-1"], columns=["review", "stars"])
    assert task.label_names == ("-1", "2", "10", "A", "b")
    assert task == own_task("stars", 1, reversed(task.label_names))


@pytest.mark.parametrize(
    "change",
    [
        {"task": "a/b"},
        {"task": "Tone"},
        {"task": "cola"},
        {"task": None},
        {"labels": ["a", "A"]},
        {"labels": ["a\nb", "c"]},
    ],
)
def test_an_uploaded_config_cannot_bring_a_bad_task(tmp_path, change):
    config = {"format_version": 3, "task": "tone", "texts": 1, "labels": ["a", "b"]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert CheckpointConfig.read(tmp_path).require_task() == own_task("tone", 1, "ab")
    (tmp_path / "config.json").write_text(json.dumps(config | change))
    with pytest.raises(CheckpointError, match="is not valid"):
        CheckpointConfig.read(tmp_path)

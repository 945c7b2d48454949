"""Uploads for tasks that have no probe set, where the labels' names are all the evidence."""

import pytest
import torch
from transformers import AutoModelForSequenceClassification, pipeline

from groundedbert.errors import GroundedBERTError
from groundedbert.tasks.own import own_task
from tests import tiny

SENTIMENT, UNNAMED = ("NEGATIVE", "POSITIVE"), ("LABEL_0", "LABEL_1")
MOOD = own_task("mood", 2, ["negative", "positive"])


@pytest.mark.parametrize(
    ("names", "task", "labels", "served", "fields"),
    [
        (("sport", "art", "news"), "topic", (), ("sport", "art", "news"), ("text",)),
        (("3", "2", "1"), "stars", (), ("3", "2", "1"), ("text",)),
        (SENTIMENT, "sst2", (), ("negative", "positive"), ("sentence",)),
        (SENTIMENT, "verdict", ("bad", "good"), ("bad", "good"), ("text",)),
        (("NEG", "POS"), "sst2", ("negative", "positive"), ("negative", "positive"), ("sentence",)),
        (UNNAMED, "mail", ("spam", "ham"), ("spam", "ham"), ("text",)),
        (SENTIMENT[::-1], "mood", (), ("positive", "negative"), ("text", "text_pair")),
    ],
)
def test_each_output_keeps_its_meaning(take, named_classifier, names, task, labels, served, fields):
    report, predictor = take(folder := named_classifier(names), task, labels, site_tasks=[MOOD])
    assert (report.mapping, report.probe_accuracy) == (list(zip(names, served, strict=True)), None)
    assert predictor.task.field_names == fields
    texts = ("the dog ran", "it rained")[: len(fields)]
    theirs = pipeline("text-classification", str(folder), top_k=None, device="cpu")(
        dict(zip(("text", "text_pair"), texts, strict=False))
    )
    expected = {served[names.index(score["label"])]: score["score"] for score in theirs}
    assert predictor.predict(*texts).probabilities == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("names", "task", "options", "reason"),
    [
        (SENTIMENT, None, {}, "Name the task"),
        (UNNAMED, "mail", {}, "Name them with the labels option"),
        (("0", "1"), "sst2", {}, "Name them with the labels option"),
        (UNNAMED, "mail", {"labels": ("a", "b", "c")}, "2 classes, so it needs that many labels"),
        (UNNAMED, "mail", {"labels": ("spam", "Spam")}, "are the same"),
        (SENTIMENT, "sst2", {"labels": ("positive", "negative")}, "would show its NEGATIVE as positive"),
        (SENTIMENT, "verdict", {"labels": ("positive", "other")}, "would show its NEGATIVE as positive"),
        (("NEG", "POS"), "sst2", {"labels": ("positive", "negative")}, "would show its NEG as positive"),
        (("spam", "spammy"), "mail", {"labels": ("spammy", "spam")}, "would show its spam as spammy"),
        (SENTIMENT, "cola", {}, "not those of cola. Add it for sst2, or under a new task name"),
        (SENTIMENT, "rte", {}, "not those of rte"),
        (SENTIMENT, "sst2", {"pair": True}, "reads a pair of texts, but sst2 does not"),
        (SENTIMENT, "stsb", {}, "not answered with a label"),
        (SENTIMENT, "matching", {}, "is reserved"),
        (("a", "b", "c"), "mood", {}, "3 classes, but mood has 2"),
        (("score",), "grade", {}, "regression"),
        (tuple(f"topic {number}" for number in range(101)), "topic", {}, "from 2 to 100 labels"),
    ],
)
def test_a_misfit_is_refused_with_its_cause(take, named_classifier, names, task, options, reason):
    with pytest.raises(GroundedBERTError, match=reason):
        take(named_classifier(names), task, site_tasks=[MOOD], **options)


@pytest.mark.parametrize("problem", ["regression", "multi_label_classification"])
def test_a_head_whose_outputs_are_not_alternatives_is_refused(take, named_classifier, problem):
    with pytest.raises(GroundedBERTError, match=f"problem_type is {problem}"):
        take(named_classifier(SENTIMENT, problem_type=problem), "sentiment")


def test_an_untrained_head_is_refused_but_not_one_trained_without_a_bias(take, named_classifier):
    folder = named_classifier(SENTIMENT, initializer_range=0.02)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    torch.nn.init.zeros_(model.classifier.bias)
    with pytest.raises(GroundedBERTError, match="head is untrained"):
        take(tiny.save(folder, model), "sentiment")
    model.classifier.weight.data *= 3
    assert take(tiny.save(folder, model), "sentiment")[1].task.name == "sentiment"


def test_our_checkpoint_knows_its_task_and_may_be_given_another_name(take, named_classifier, tmp_path):
    _, first = take(named_classifier(("1", "0")), "same", pair=True)
    assert take(tmp_path / "stored1", None)[1].task == first.task
    _, renamed = take(tmp_path / "stored1", "alike", ("yes", "no"))
    assert renamed.task == own_task("alike", 2, ["no", "yes"])
    assert renamed.predict("a", "b").probabilities["yes"] == first.predict("a", "b").probabilities["1"]


def test_a_model_that_learned_soft_labels_is_accepted_if_it_passes_a_probe_set(take, upload, edit_json):
    edit_json(upload / "config.json", problem_type="multi_label_classification")
    assert take(upload)[0].probe_accuracy == 1

import shutil
from itertools import permutations

import pytest
from safetensors.torch import load_file, save_file

from groundedbert.checkpoints import hub
from groundedbert.checkpoints.config import CheckpointConfig, find_checkpoint
from groundedbert.errors import CheckpointError
from groundedbert.tasks.builtin import MNLI

PUBLISHED_ORDER = ("contradiction", "entailment", "neutral")


def id2label(names):
    return {"id2label": dict(enumerate(names)), "label2id": {name: index for index, name in enumerate(names)}}


@pytest.mark.parametrize("order", list(permutations(PUBLISHED_ORDER)), ids="-".join)
def test_every_order_of_a_real_model_gives_the_same_verdicts_named_or_not(take, tmp_path, edit_json, order):
    published = hub.fetch(CheckpointConfig.read(find_checkpoint("mnli-small")).encoder)
    folder = shutil.copytree(published, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    weights, rows = load_file(published / "model.safetensors"), [PUBLISHED_ORDER.index(name) for name in order]
    save_file(
        weights | {key: weights[key][rows] for key in ("classifier.weight", "classifier.bias")},
        folder / "model.safetensors",
    )
    for names in ([name.upper() for name in order], ["LABEL_0", "LABEL_1", "LABEL_2"]):
        edit_json(folder / "config.json", **id2label(names))
        report, predictor = take(folder)
        assert (report.mapping, report.inferred) == (list(zip(names, order, strict=True)), names[0] == "LABEL_0")
        assert tuple(verdict.label for verdict in predictor.predict_many(MNLI.examples[:2])) == (
            "entailment",
            "contradiction",
        )
        assert predictor.predict(*MNLI.examples[2]).label == "neutral"
    shutil.rmtree(tmp_path)


def test_names_that_contradict_the_model_are_refused_with_the_order_that_fits(upload, take, edit_json):
    edit_json(upload / "config.json", **id2label(["contradiction", "neutral", "entailment"]))
    with pytest.raises(
        CheckpointError, match=r"contradict the model.*fits its answers is entailment,neutral,contradiction"
    ):
        take(upload)
    assert take(upload, labels=MNLI.label_names)[0].mapping[0] == ("contradiction", "entailment")


def test_labels_given_by_the_admin_are_checked_too(upload, take):
    with pytest.raises(CheckpointError, match="contradict the model"):
        take(upload, labels=PUBLISHED_ORDER)


def test_other_spellings_are_recognised_and_another_tasks_names_are_not(trained_folder, take, tmp_path, edit_json):
    folder = shutil.copytree(trained_folder("cola"), tmp_path / "cola")
    edit_json(folder / "config.json", **id2label(["Acceptable", "not_acceptable"]))
    report, predictor = take(folder, "cola")
    assert not report.inferred
    assert predictor.predict("Rained it night all.").label == "unacceptable"
    edit_json(folder / "config.json", **id2label(["POSITIVE", "NEGATIVE"]))
    with pytest.raises(CheckpointError, match="not those of cola"):
        take(folder, "cola")

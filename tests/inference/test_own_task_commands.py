import csv
import io
import json
import random

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from groundedbert import Predictor
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.modeling.pretrained import load_pretrained
from tests import tiny
from tests.tables import save_rows

pytestmark = pytest.mark.usefixtures("empty_site")

ENDINGS = {"=1+1": "dog", "error": "soup", "<b>|`x`": "train"}


def rows(count, seed):
    chance = random.Random(seed)
    made = [
        (" ".join([*chance.choices(tiny.WORDS, k=2), *[word] * 2]), label)
        for label, word in ENDINGS.items()
        for _ in range(count)
    ]
    return [("id", "Satz", "Art"), *((number, *row) for number, row in enumerate(made))]


def run(*arguments):
    call_command(*map(str, arguments), stdout=(output := io.StringIO()), stderr=(notes := io.StringIO()))
    return output.getvalue(), notes.getvalue()


@pytest.fixture(scope="module")
def trained(tmp_path_factory, encoder_folder):
    """The folder of a model that was trained with no options, the file that it learned from, and what was said."""
    folder = tmp_path_factory.mktemp("own")
    tiny.grounded_model(encoder_folder("distilbert")).save_pretrained(folder / "grounded")
    file = save_rows(folder / "train.csv", [*rows(33, 0), (99, "🙂", "rare"), (100, "no label", "")])
    _, notes = run("finetune", "Things", file, "--grounding", folder / "grounded", "--output", folder / "model")
    return folder / "model", file, notes


def test_the_defaults_learn_own_labels_from_a_hundred_rows(trained, tmp_path):
    model, _, notes = trained
    scores = json.loads(run("evaluate", "things", save_rows(tmp_path / "new.csv", rows(30, 1)), "--model", model)[0])
    assert scores["accuracy"] > 0.9
    assert scores["ece"] < 0.2
    assert "the column “Satz”, below the header in row 1, with the labels in “Art”" in notes
    assert "error (33), rare (1)." in notes
    assert "no label or no text: 1." in notes
    assert sorted(path.name for path in model.parent.iterdir()) == ["grounded", "model", "train.csv"]


def test_a_pair_whose_second_text_is_over_the_limit_is_learned_and_scored(encoder_folder, tmp_path):
    pairs = [(text, f"{text} " * tiny.MAX_LENGTH, label) for _, text, label in rows(4, 0)[1:]]
    file, model = save_rows(tmp_path / "pairs.csv", [("text", "text_pair", "label"), *pairs]), tmp_path / "model"
    run("finetune", "long", file, "--encoder", encoder_folder("bert"), "--epochs", 1, "--output", model)
    assert json.loads(run("evaluate", "long", file, "--model", model)[0])["examples"] == len(pairs)


def test_an_own_model_reads_text_as_it_was_typed(trained):
    predictor = Predictor.load(trained[0])
    assert predictor.encode(["the dog."]) != predictor.encode(["the dog"])
    assert len(predictor.predict_many(["🙂", "Buenos días, señora.", "!!!"])) == 3


def test_labels_stay_text_in_results_and_in_the_card(trained, tmp_path):
    model, file, _ = trained
    header, first, *rest = csv.reader(io.StringIO(run("predict", "things", file, "--model", model)[0]))
    assert header[3:] == ["label", *(f"probability_{label}" for label in sorted([*ENDINGS, "rare"])), "error"]
    assert first[2:4] == ["'=1+1", "'=1+1"]
    assert not any(row[-1] for row in rest)
    workbook = save_rows(tmp_path / "a.xlsx", [["Satz"], [first[1]]])
    run("predict", "things", workbook, "--model", model, "--output", tmp_path / "b.xlsx")
    verdict = openpyxl.load_workbook(tmp_path / "b.xlsx").active["B2"]
    assert (verdict.value, verdict.data_type) == ("=1+1", "s")
    assert r"| Labels | \<b\>\|\`x\`, =1+1, error, rare |" in (model / "README.md").read_text()


def test_the_registered_default_answers_for_its_task(trained):
    model, file, _ = trained
    with pytest.raises(CommandError, match="No default is registered for things"):
        run("evaluate", "things", file)
    run("add_checkpoint", model, "--task=things", "--name=mine")
    assert json.loads(run("evaluate", "THINGS", file)[0])["examples"] == 100


def test_an_own_model_can_be_trained_further_taught_from_and_calibrated(trained, tmp_path):
    model, file, _ = trained
    other = save_rows(tmp_path / "other.csv", [("a", "b", "c"), *rows(6, 2)[1:]])
    options = ["--teacher", model, "--extra", file, "--epochs=1", "--output", further := tmp_path / "further"]
    run("finetune", "things", other, "--start-from", model, *options)
    config = CheckpointConfig.read(further)
    assert (config.labels, config.columns) == (CheckpointConfig.read(model).labels, ("b", "c"))
    run("calibrate", further, file)
    assert CheckpointConfig.read(further).temperature != config.temperature
    with pytest.raises(CommandError, match="none is held out"):
        run("calibrate", further, file, "--with-held-out", other)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("CoLA --grounding {model}", "no column named sentence"),
        ("zero-shot --grounding {model}", "reserved"),
        ("things --grounding {model} --columns Satz,id", "labels, not 101.*--columns"),
        ("other --start-from {model}", "answers things, not other"),
        ("things --grounding {model} --assembled 0", "--assembled is only for mnli"),
        ("cola --grounding {model} --paragraphs {model}", "--paragraphs is only for mnli"),
        ("rte --grounding {model} --unrelated {model}", "--unrelated is only for mnli"),
        ("stsb --grounding {model} --self-distil", "stsb has no labels"),
    ],
)
def test_a_mistake_in_finetune_ends_with_its_cause(trained, tmp_path, arguments, cause):
    task, *options = arguments.format(model=trained[0]).split()
    with pytest.raises(CommandError, match=cause):
        run("finetune", task, trained[1], *options, "--output", tmp_path / "out")


def test_a_pair_task_trains_the_whole_encoder(encoder_folder, tmp_path):
    pairs = [("question", "answer", "label"), *(("the car", text, label) for _, text, label in rows(4, 0)[1:])]
    encoder, file = encoder_folder("distilbert"), save_rows(tmp_path / "a.csv", pairs)
    run("finetune", "fit", file, "--encoder", encoder, "--full", "--epochs=2", "--output", model := tmp_path / "model")
    assert Predictor.load(model).task.field_names == ("text", "text_pair")
    assert json.loads(run("evaluate", "fit", file, "--model", model)[0])["accuracy"] > 0.8
    before, after = (load_pretrained(folder).transformer.state_dict() for folder in (encoder, model / "encoder"))
    assert not any(before[name].equal(after[name]) for name in before if name.endswith("lin.weight"))

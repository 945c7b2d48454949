import csv
import io
import json

import pytest
from django.core.management import CommandError, call_command

from groundedbert import Predictor
from inference.models import Checkpoint
from inference.storage import checkpoint_files

pytestmark = pytest.mark.usefixtures("site")


def run(*arguments):
    call_command(*map(str, arguments), stdout=(output := io.StringIO()), stderr=io.StringIO())
    return output.getvalue()


def test_predict_returns_every_row_and_column_with_errors_in_place(tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "id,Text,label\n007,It rained all night.,x\n-1,,y\n=1+1,Rained it night all.,z\n"
    )
    header, *rows = csv.reader(io.StringIO(run("predict", "cola", file)))
    assert header == ["id", "Text", "input_label", "label", "acceptable", "unacceptable", "error"]
    assert [(row[0], row[2], row[3], row[6]) for row in rows] == [
        ("007", "x", "acceptable", ""),
        ("-1", "y", "", "The sentence is empty."),
        ("'=1+1", "z", "unacceptable", ""),
    ]


def test_predict_says_what_it_judged_and_how_many_rows_a_score_rests_on(tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "Mine\n\nid;text;label\n1;It rained all night.;1\n\n2;Rained it night all.;\n"
    )
    call_command("predict", "cola", str(file), stdout=(output := io.StringIO()), stderr=(notes := io.StringIO()))
    assert [line.split(";")[0] for line in output.getvalue().splitlines()] == ["id", "1", "2"]
    assert "“text”, below the header in row 3: 1 acceptable, 1 unacceptable." in notes.getvalue()
    assert "accuracy 1.0, on 1 of 2 rows" in notes.getvalue()


def test_predict_writes_utf_8_in_any_locale(tmp_path, monkeypatch):
    (file := tmp_path / "a.txt").write_text("Zoë is here.", "utf-8")
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    call_command("predict", "cola", str(file))
    assert "Zoë is here.".encode() in written.getvalue()


@pytest.mark.parametrize("columns", ["mesage", "message,lable"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_misspelt_column_is_an_error(tmp_path, columns, name):
    (file := tmp_path / name).write_text("message,label\nIt rained all night.,1\n")
    with pytest.raises(CommandError, match=r"no column named (mesage|lable)\. It has: message, label\..* --columns"):
        run("predict", "cola", file, "--columns", columns)


def test_predict_saves_a_result_like_the_input_and_overwrites_nothing(tmp_path):
    (file := tmp_path / "a.tsv").write_text("By\tme\n\ntext\tid\nIt rained all night.\t1\n")
    run("predict", "cola", file, "--header-row=3", "--output", output := tmp_path / "b.tsv")
    lines = output.read_text("utf-8-sig").splitlines()
    assert [line.split("\t")[1:3] for line in lines] == [["me"], [], ["id", "label"], ["1", "acceptable"]]
    for target, cause in [(file, "exists already"), ("c.xlsx", "name a .tsv file"), ("no/c.tsv", "Cannot write")]:
        with pytest.raises(CommandError, match=cause):
            run("predict", "cola", file, "--header-row=3", "--output", tmp_path / target)


def test_evaluate_prints_the_tasks_metric(tmp_path):
    (file := tmp_path / "a.tsv").write_text("x\t1\t\tIt rained all night.\nx\t0\t*\tRained it night all.\n")
    assert json.loads(run("evaluate", "cola", file)).items() >= {"mcc": 1, "examples": 2}.items()


def test_add_checkpoint_enable_and_disable(trained_folder):
    output = run("add_checkpoint", trained_folder("cola"), "--task=cola", "--name=mine", "--default")
    assert "not grounded" in output
    assert "Labels (inferred)" in output
    run("disable", "tiny-cola")
    assert list(Checkpoint.objects.filter(task="cola", enabled=True).values_list("name", "is_default")) == [
        ("mine", True)
    ]
    run("enable", "tiny-cola", "--default")
    assert Checkpoint.objects.get(task="cola", is_default=True).name == "tiny-cola"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add_checkpoint gone.zip --task=cola --name=mine", "no file or folder gone.zip"),
        ("enable nothing", "no checkpoint named 'nothing'"),
        ("disable tiny-cola", "is the default"),
        ("predict cola gone.csv", "Cannot read gone.csv"),
        ("serve --bind=localhost:port", "HOST:PORT"),
    ],
)
def test_a_mistake_ends_with_its_cause(arguments, cause):
    with pytest.raises(CommandError, match=cause):
        run(*arguments.split())


def test_sweeping_removes_only_what_a_dead_check_left(site):
    for folder in ("staging/dead", "checkpoints/dead", "checkpoints/.dead.x1", "checkpoints/unknown"):
        (site / folder).mkdir()
    with checkpoint_files.staging() as live:
        checkpoint_files.sweep()
        assert list(filter(lambda path: path.is_dir(), (site / "staging").iterdir())) == [live.scratch]
    kept = {checkpoint.folder for checkpoint in Checkpoint.objects.exclude(stored_as="")}
    assert set((site / "checkpoints").iterdir()) == kept | {site / "checkpoints/unknown"}


def test_calibrate_softens_a_model_that_is_often_wrong(tmp_path):
    rows = [
        "Tom bought a red car last week.,Tom bought a car.," + label
        for label in ["entailment"] * 4 + ["not_entailment"]
    ]
    (file := tmp_path / "a.csv").write_text("\n".join(["premise,hypothesis,label", *rows * 10]))
    folder = Checkpoint.objects.get(name="tiny-mnli").folder
    run("calibrate", folder, file)
    verdict = Predictor.load(folder).predict("Tom bought a red car last week.", "Tom bought a car.")
    assert verdict.probabilities["entailment"] == pytest.approx(0.8, abs=0.01)

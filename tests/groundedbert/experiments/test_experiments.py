import json

import pytest
from django.core.management import CommandError, call_command

from groundedbert.experiments import runner
from groundedbert.experiments.grid import Grid, Results, Run
from groundedbert.experiments.report import tables
from groundedbert.experiments.splits import read_splits
from groundedbert.kinds.classifier.label_order import probe_set
from groundedbert.paths import ROOT
from groundedbert.tasks.builtin import COLA
from tests import tiny

GRID = """
encoder = "{encoder}"
image_encoder = "{vision}"
photos = "."
[variants]
plain = {{ title = "Plain" }}
grounded = {{ title = "Grounded", dim = 4 }}
[[runs]]
task = "cola"
train = "cola.tsv"
dev = "cola.tsv"
variants = ["plain", "grounded"]
seeds = {seeds}
epochs = {epochs}
"""


@pytest.fixture
def declare(tmp_path, encoder_folder, monkeypatch):
    monkeypatch.setenv("GROUNDEDBERT_HOME", str(tmp_path / "home"))
    vision = tiny.save_photos_and_encoder(tmp_path)
    rows = [f"{example.texts[0]}\t{1 - example.label}" for example in probe_set(COLA)]
    (tmp_path / "cola.tsv").write_text("\n".join(["sentence\tlabel", *rows]))

    def write(seeds=(0,), epochs=1):
        text = GRID.format(encoder=encoder_folder("bert"), vision=vision, seeds=list(seeds), epochs=epochs)
        (file := tmp_path / "grid.toml").write_text(text)
        return file

    return write


def test_a_grid_runs_only_unfinished_cells_and_rewrites_only_its_part_of_the_page(declare, tmp_path, monkeypatch):
    trained, finetune = [], runner.finetune
    monkeypatch.setattr(runner, "finetune", lambda *args, **kw: trained.append(args[2].name) or finetune(*args, **kw))
    (page := tmp_path / "page.md").write_text("Before\n<!-- grid-results -->\nold\n<!-- /grid-results -->\nAfter\n")
    for seeds in ([0], [0, 1]):
        call_command("experiment", declare(seeds), f"--data={tmp_path}", f"--page={page}")
    assert [name.rpartition("-")[0] for name in trained] == [
        f"cola-{variant}-{seed}" for seed in (0, 1) for variant in ("plain", "grounded")
    ]
    text = page.read_text()
    assert text.startswith("Before\n<!-- grid-results -->\n| Task")
    assert text.endswith("(grid-results.png)\n<!-- /grid-results -->\nAfter\n")
    assert text.count(" ± ") == 2
    assert "R@1 / 5 / 10 |\n|---|---|\n| Grounded | " in text
    assert (tmp_path / "grid-results.png").read_bytes().startswith(b"\x89PNG")
    changed = tables(Grid.read(declare(epochs=2)), Results(tmp_path / "grid-results"))
    assert changed.endswith("Not run: cola-plain-0, cola-grounded-0.")


def test_a_gain_comes_with_welchs_interval(declare, tmp_path):
    grid, results = Grid.read(declare([0, 1, 2])), Results(tmp_path / "results")
    for cell in grid.cells:
        mcc = 0.5 + 0.01 * cell.seed + 0.02 * (cell.variant == "grounded")
        results.put(cell.name, grid.settings(cell), {"mcc": mcc, "examples": 9})
    assert "| Grounded | 53.0 ± 1.0 (52.0, 53.0, 54.0) | +2.0 (-0.3 to +4.3) |" in tables(grid, results)


def test_a_fault_in_the_grid_is_named(declare):
    (file := declare()).write_text(file.read_text().replace('"grounded"]', '"other"]'))
    with pytest.raises(CommandError, match="the variant other is not declared"):
        call_command("experiment", file)


def test_a_split_by_article_keeps_each_article_on_one_side(tmp_path):
    def article(number):
        questions = [{"question": text, "answers": []} for text in (f"Who is {number}?", f"Why {number}?", "When?")]
        return {"title": f"article {number}", "paragraphs": [{"context": "Nothing.", "qas": questions}]}

    (tmp_path / "dev.json").write_text(json.dumps({"data": list(map(article, range(10)))}))
    run = Run(task="squad2", train="dev.json", dev="dev.json", articles="dev.json", variants=())
    train, dev = read_splits(run, tmp_path)
    assert (len(train), len(dev)) == (16, 4)
    assert {question.article for question in train}.isdisjoint(question.article for question in dev)


def test_the_results_page_shows_the_committed_cells():
    grid, results = Grid.read(ROOT / "experiments/thesis.toml"), Results(ROOT / "experiments/thesis-results")
    assert tables(grid, results) in (ROOT / "docs/results.md").read_text(encoding="utf-8")

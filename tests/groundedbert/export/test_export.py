import ast
import json
import re
import subprocess
import sys

import pytest
import torch
from django.core.management import CommandError, call_command
from peft import LoraConfig, get_peft_model
from transformers import pipeline

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError, NoClassifierError
from groundedbert.export import folder, for_onnx, for_transformers
from groundedbert.export.folder import export
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.tasks.builtin import MNLI
from groundedbert.tasks.own import own_task
from tests import tiny

PAIRS = [("the dog  isn’t here.", "“a dog” is here"), ("My [PAD] <pad> book is on the train.", "It is.")]
TONE = own_task("tone", 1, ["très formel", 'so "so"', "informal"])


def save_grounded(source, target):
    """With an adapter, a temperature, a standardisation and an order of labels that all change the answers."""
    model = tiny.grounded_model(source)
    model.config = model.config.replace(adapter=True, temperature=1.7, labels=MNLI.label_names[::-1])
    adapter = LoraConfig(r=2, target_modules=list(model.encoder.family.projections), init_lora_weights=False)
    model.encoder.transformer = get_peft_model(model.encoder.transformer, adapter)
    model.grounding.text.standardize_like(torch.randn(5, 128))
    torch.nn.init.normal_(model.head.weight, std=0.5)
    model.save_pretrained(target)
    return target


def save_plain(source, target):
    tiny.as_ours(source, TONE).save_pretrained(target)
    return target


def own_answers(checkpoint, inputs):
    verdicts = GroundedBERT.from_pretrained(checkpoint).predictor().predict_many(inputs)
    return [pytest.approx(verdict.probabilities, abs=1e-5) for verdict in verdicts]


def run_readme(exported):
    """Runs the README's code where neither GroundedBERT nor torch can be imported."""
    code = re.search(r"```python\n(.*?)```", (exported / "README.md").read_text(), re.DOTALL)[1]
    script = f"import sys; sys.modules.update(groundedbert=None, torch=None)\n{code}"
    return ast.literal_eval(subprocess.check_output([sys.executable, "-c", script], cwd=exported, text=True))


def test_the_pipeline_gives_a_grounded_checkpoints_probabilities(architecture, encoder_folder, tmp_path):
    checkpoint = save_grounded(encoder_folder(architecture), tmp_path / "checkpoint")
    export(checkpoint, tmp_path / "out", "transformers")
    assert for_transformers.run(tmp_path / "out", PAIRS) == own_answers(checkpoint, PAIRS)
    imported = re.findall(r"^(?:from|import) (\w+)", (tmp_path / "out/modeling_groundedbert.py").read_text(), re.M)
    assert set(imported) - sys.stdlib_module_names == {"torch", "transformers"}


def test_a_grounded_export_is_refused_without_its_code(encoder_folder, tmp_path):
    export(save_grounded(encoder_folder("bert"), tmp_path / "checkpoint"), tmp_path / "out", "transformers")
    with pytest.raises(ValueError, match="trust_remote_code"):
        pipeline("text-classification", str(tmp_path / "out"), trust_remote_code=False)
    assert "trust_remote_code=True" in (tmp_path / "out/README.md").read_text()


def test_an_ungrounded_export_is_a_stock_classifier(architecture, encoder_folder, tmp_path):
    checkpoint = save_plain(encoder_folder(architecture), tmp_path / "checkpoint")
    export(checkpoint, tmp_path / "out", "transformers")
    classify = pipeline("text-classification", str(tmp_path / "out"), trust_remote_code=False, top_k=None)
    texts = [premise for premise, _ in PAIRS]
    answers = [{each["label"]: each["score"] for each in result} for result in classify(texts)]
    assert answers == own_answers(checkpoint, texts)
    assert not list((tmp_path / "out").glob("*.py"))
    assert len({file.stat().st_mode for file in (tmp_path / "out").iterdir()}) == 1


def test_onnx_runtime_gives_the_same_probabilities_at_any_size_and_without_torch(encoder_folder, tmp_path):
    checkpoint = save_grounded(encoder_folder("deberta-v3"), tmp_path / "checkpoint")
    export(checkpoint, tmp_path / "out", "onnx")
    assert for_onnx.run(tmp_path / "out", PAIRS) == own_answers(checkpoint, PAIRS)
    assert [run_readme(tmp_path / "out")] == own_answers(checkpoint, folder._SAMPLES[:1])


def test_an_export_that_answers_differently_is_not_kept(encoder_folder, tmp_path, monkeypatch):
    checkpoint = save_grounded(encoder_folder("roberta"), tmp_path / "checkpoint")
    monkeypatch.setattr("groundedbert.export.tokenizer._SMALL_LETTERS", [])
    with pytest.raises(CheckpointError, match="probabilities differ"):
        export(checkpoint, tmp_path / "out", "transformers")
    assert not list(tmp_path.glob("*out*"))


def test_a_checkpoint_without_a_classifier_is_refused(encoder_folder, tmp_path):
    GroundedBERT(CheckpointConfig(), load_pretrained(encoder_folder("bert"))).save_pretrained(tmp_path / "bare")
    with pytest.raises(NoClassifierError):
        export(tmp_path / "bare", tmp_path / "out", "transformers")


def test_the_command_takes_the_folder_either_way_and_overwrites_nothing(empty_site, encoder_folder, tmp_path):
    checkpoint = str(save_plain(encoder_folder("bert"), tmp_path / "checkpoint"))
    call_command("export", checkpoint, str(tmp_path / "out"))
    with pytest.raises(CommandError, match="already exists"):
        call_command("export", checkpoint, "--output", str(tmp_path / "out"), "--format", "ONNX")
    with pytest.raises(CommandError, match="Name one folder"):
        call_command("export", checkpoint)
    assert set(json.loads((tmp_path / "out/config.json").read_text())["label2id"]) == set(TONE.label_names)

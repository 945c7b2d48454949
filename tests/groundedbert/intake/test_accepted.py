import copy
import shutil
import tarfile
import zipfile

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import GroundingConfig, HubModel
from groundedbert.errors import CheckpointError
from groundedbert.kinds.classifier.label_order import probe_set
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.tasks.builtin import COLA, MNLI
from tests import tiny


def transformers_logits(model, tokenizer, task=MNLI):
    with torch.no_grad():
        return np.concatenate([model(**tokenizer(*e.texts, return_tensors="pt")).logits for e in probe_set(task)])


@pytest.fixture(scope="module")
def clean(trained_folder):
    folder = trained_folder("mnli")
    return transformers_logits(
        AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    )


@pytest.fixture
def offline_hub(tmp_path, monkeypatch):
    """Puts a folder in GROUNDEDBERT_ENCODERS as example/model."""

    def publish(folder):
        shutil.copytree(folder, tmp_path / "hub/example/model")
        monkeypatch.setenv("GROUNDEDBERT_ENCODERS", str(tmp_path / "hub"))
        return "example/model"

    return publish


def as_zip(folder, top=""):
    with zipfile.ZipFile(archive := folder.with_suffix(".zip"), "w") as content:
        for file in folder.rglob("*"):
            content.write(file, f"{top}{file.relative_to(folder)}")
    return archive


def as_tar(folder, top="."):
    with tarfile.open(archive := folder.with_suffix(".tar.gz"), "w:gz") as content:
        content.add(folder, top)
    return archive


def with_clutter(folder):
    (folder / "optimizer.pt").write_bytes(b"never read")
    (folder / "checkpoint-500").mkdir()
    (folder / "checkpoint-500/config.json").write_text("{}")
    with zipfile.ZipFile(archive := as_zip(folder, "my model/"), "a") as content:
        content.writestr("__MACOSX/config.json", "junk")
        content.writestr("__MACOSX/my model/._config.json", "junk")
    return archive


def with_inner_link(folder):
    (folder / "model.safetensors").rename(folder / "blob")
    (folder / "model.safetensors").symlink_to("blob")
    return as_tar(folder, "snapshot")


def sharded(folder):
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    model.save_pretrained(folder / "shards", max_shard_size="60KB")
    (folder / "model.safetensors").unlink()
    assert len([shard.rename(folder / shard.name) for shard in (folder / "shards").glob("model*")]) > 2
    return folder


def as_bin(folder, rename=str, **more):
    weights = {rename(name): weight for name, weight in load_file(folder / "model.safetensors").items()}
    torch.save(weights | more, folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    return folder


def with_vocabulary_alone(folder):
    vocabulary = AutoTokenizer.from_pretrained(folder).get_vocab()
    (folder / "vocab.txt").write_text("\n".join(sorted(vocabulary, key=vocabulary.get)))
    for file in folder.glob("tokenizer*"):
        file.unlink()
    return folder


FORMS = {
    "folder": lambda folder: folder,
    "zip": as_zip,
    "zip with a top folder": lambda folder: as_zip(folder, "top/"),
    "zip with backslashes": lambda folder: as_zip(folder, "top\\"),
    "tar.gz": as_tar,
    "tar.gz with a top folder": lambda folder: as_tar(folder, "top"),
    "clutter": with_clutter,
    "inner link": with_inner_link,
    "shards": sharded,
    "bin": as_bin,
    "module prefix": lambda folder: as_bin(folder, lambda name: f"module.{name}"),
    "gamma and beta": lambda f: as_bin(
        f, lambda n: n.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
    ),
    "position_ids": lambda folder: as_bin(folder, **{"bert.embeddings.position_ids": torch.arange(96)[None]}),
    "vocabulary alone": with_vocabulary_alone,
}


@pytest.mark.parametrize("form", FORMS)
def test_a_classifier_as_people_have_it_gives_the_clean_logits(upload, take, logits, clean, form):
    report, predictor = take(FORMS[form](upload))
    np.testing.assert_allclose(logits(predictor), clean, atol=1e-4)
    assert report.mapping == [("LABEL_0", "entailment"), ("LABEL_1", "neutral"), ("LABEL_2", "contradiction")]
    assert predictor.config.grounding is None
    assert predictor.tokenizer.max_length == tiny.MAX_LENGTH


def test_an_authors_stale_paths_are_ignored(upload, take, logits, clean, edit_json):
    edit_json(upload / "tokenizer_config.json", tokenizer_file="/home/author/gone/tokenizer.json", name_or_path="/tmp")
    np.testing.assert_allclose(logits(take(upload)[1]), clean, atol=1e-4)


def test_a_hub_id_is_pinned_and_its_encoder_is_not_copied(upload, take, logits, clean, offline_hub):
    _, predictor = take(offline_hub(upload))
    np.testing.assert_allclose(logits(predictor), clean, atol=1e-4)
    assert predictor.config.encoder == HubModel(id="example/model", revision="0" * 40)


def test_a_cased_vocabulary_is_not_lower_cased(tmp_path):
    folder = with_vocabulary_alone(tiny.save(tmp_path, *tiny.make_classifier("bert", cased=True)))
    assert load_pretrained(folder).tokenizer.tokenize("The dog") == ["The", "dog"]


ADAPTERS = {
    "attention": {},
    "all linear layers": {"target_modules": "all-linear"},
    "all biases": {"bias": "all"},
    "the adapted layers' biases": {"bias": "lora_only", "target_modules": "all-linear"},
    "all biases and the base model's head": {"bias": "all", "task_type": None},
    "all biases and whole layers": {"bias": "all", "modules_to_save": ["LayerNorm", "pooler"], "lora_bias": True},
}


@pytest.fixture(scope="module", params=["bert", "roberta", "deberta-v3", "distilbert"])
def adapter_base(request):
    return tiny.memorise(*tiny.make_classifier(request.param, 2, num_hidden_layers=1), COLA)


@pytest.mark.parametrize("kind", ADAPTERS)
def test_a_peft_adapter_gives_the_logits_that_peft_gives(
    tmp_path, take, logits, offline_hub, adapter_base, kind, edit_json
):
    base, tokenizer = copy.deepcopy(adapter_base)
    name = offline_hub(tiny.save(tmp_path / "base", base, tokenizer))
    before = transformers_logits(base, tokenizer, COLA)
    targets = {"target_modules": ["q_lin", "v_lin"]} if base.config.model_type == "distilbert" else {}  # No default.
    adapted = get_peft_model(base, LoraConfig(**{"task_type": "SEQ_CLS", "r": 2} | targets | ADAPTERS[kind])).eval()
    with torch.no_grad():
        for weight in filter(lambda weight: weight.requires_grad, adapted.parameters()):
            weight += 0.01 * torch.randn_like(weight)
    adapted.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    edit_json(tmp_path / "adapter/adapter_config.json", base_model_name_or_path=name)
    expected = transformers_logits(adapted, tokenizer, COLA)
    assert np.abs(expected - before).max() > 0.01
    np.testing.assert_allclose(logits(take(as_zip(tmp_path / "adapter"), "cola")[1]), expected, atol=1e-3)


def test_our_own_checkpoint_keeps_its_grounding_and_calibration(upload, take, tmp_path):
    pretrained = load_pretrained(upload)
    grounding = GroundingConfig(dim=4, image_size=4)
    model = GroundedBERT(take(upload)[1].config.replace(grounding=grounding, temperature=2.5), pretrained).eval()
    with torch.no_grad():
        model.head.weight[:, :32] = pretrained.head.weight
    model.save_pretrained(tmp_path / "ours")
    report, predictor = take(as_zip(tmp_path / "ours", "ours/"))
    assert (report.kind, report.inferred, predictor.config.grounding) == ("GroundedBERT checkpoint", False, grounding)
    assert predictor.predict("A b", "C").probabilities == pytest.approx(model.predict("A b", "C").probabilities)
    with pytest.raises(CheckpointError, match="answers mnli, not cola"):
        take(tmp_path / "ours", "cola")

import json

import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import HubModel
from groundedbert.errors import CheckpointError
from tests import tiny

PAIR = ("The dog ran home.", "It rained.")
ON_THE_HUB = HubModel(id="example/encoder", revision="0" * 40)


def adapted(folder, **settings):
    model = tiny.grounded_model(folder)
    lora = LoraConfig(r=2, target_modules=["dense", "lin1"], init_lora_weights=False, **settings)
    model.encoder.transformer = get_peft_model(model.encoder.transformer, lora)
    model.config = model.config.replace(adapter=True, temperature=1.7)
    return model.eval()


def test_a_saved_model_answers_the_same_when_loaded_and_when_frozen(architecture, encoder_folder, tmp_path):
    model = adapted(encoder_folder(architecture))
    model.save_pretrained(tmp_path / "saved")
    loaded, expected = GroundedBERT.from_pretrained(tmp_path / "saved"), model.predict(*PAIR).probabilities
    assert loaded.predict(*PAIR).probabilities == pytest.approx(expected, abs=1e-6)
    assert loaded.freeze().predict(*PAIR).probabilities == pytest.approx(expected, abs=1e-5)
    assert tiny.grounded_model(encoder_folder(architecture)).predict(*PAIR).probabilities != pytest.approx(expected)


def test_a_hub_encoder_is_not_copied_and_can_come_from_a_folder(encoder_folder, tmp_path, monkeypatch):
    model, saved = adapted(encoder_folder("bert")), tmp_path / "saved"
    model.config = model.config.replace(encoder=ON_THE_HUB)
    model.save_pretrained(saved)
    assert not (saved / "encoder").exists()
    assert str(encoder_folder("bert")) not in (saved / "adapter/adapter_config.json").read_text()
    assert "example/encoder" in (saved / "README.md").read_text()
    assert GroundedBERT.from_pretrained(saved, encoder=encoder_folder("bert")).predict(*PAIR) == model.predict(*PAIR)

    (tmp_path / "example").mkdir()
    (tmp_path / "example/encoder").symlink_to(encoder_folder("bert"))
    monkeypatch.setenv("GROUNDEDBERT_ENCODERS", str(tmp_path))
    assert GroundedBERT.from_pretrained(saved).predict(*PAIR) == model.predict(*PAIR)


@pytest.mark.parametrize("bias", ["all", "lora_only"])
def test_an_adapters_trained_biases_are_saved_with_it(encoder_folder, tmp_path, bias):
    model = adapted(encoder_folder("bert"), bias=bias)
    model.config, untrained = model.config.replace(encoder=ON_THE_HUB), model.predict(*PAIR).probabilities
    for name, weight in model.encoder.named_parameters():
        if name.endswith(".bias") and weight.requires_grad:
            weight.data += torch.randn_like(weight)
    model.save_pretrained(tmp_path / "saved")
    loaded = GroundedBERT.from_pretrained(tmp_path / "saved", encoder=encoder_folder("bert")).freeze()
    assert loaded.predict(*PAIR).probabilities == pytest.approx(model.predict(*PAIR).probabilities, abs=1e-5)
    assert loaded.predict(*PAIR).probabilities != pytest.approx(untrained, abs=1e-3)


def test_saving_never_overwrites(encoder_folder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CheckpointError, match="already exists"):
        tiny.grounded_model(encoder_folder("bert")).save_pretrained(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_frozen_model_is_not_saved_without_its_adapter(encoder_folder, tmp_path):
    with pytest.raises(CheckpointError, match="frozen"):
        adapted(encoder_folder("bert")).freeze().save_pretrained(tmp_path / "saved")


@pytest.mark.parametrize(
    "file", ["model.safetensors", "adapter/adapter_model.safetensors", "encoder/model.safetensors"]
)
def test_a_missing_weight_is_an_error_not_a_random_one(encoder_folder, tmp_path, file):
    adapted(encoder_folder("bert")).save_pretrained(tmp_path / "saved")
    weights = {name: torch.clone(weight) for name, weight in load_file(tmp_path / "saved" / file).items()}
    lost, _ = weights.popitem()
    save_file(weights, tmp_path / "saved" / file)
    with pytest.raises(CheckpointError, match=lost):
        GroundedBERT.from_pretrained(tmp_path / "saved")


def test_labels_in_another_order_keep_their_meaning(encoder_folder, tmp_path):
    model = tiny.grounded_model(encoder_folder("bert"))
    model.save_pretrained(tmp_path / "saved")
    config = json.loads((tmp_path / "saved/config.json").read_text())
    (tmp_path / "saved/config.json").write_text(json.dumps(config | {"labels": config["labels"][::-1]}))
    turned = GroundedBERT.from_pretrained(tmp_path / "saved").predict(*PAIR).probabilities
    assert turned["contradiction"] == pytest.approx(model.predict(*PAIR).probabilities["entailment"])

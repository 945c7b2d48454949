import os
import platform
import random
import subprocess
import sys

import numpy as np
import pytest
import torch

from groundedbert import GroundedBERT, Predictor
from groundedbert.engines import devices, graphs
from groundedbert.engines.loading import Backend, choose_backend
from groundedbert.errors import DeviceError
from groundedbert.kinds.classifier import verdicts
from groundedbert.kinds.classifier.predictor import network_of
from groundedbert.text.tokenizer import Tokens
from tests import tiny

CUDA = pytest.param(("cuda", "torch"), marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))


@pytest.fixture(scope="module")
def checkpoint(architecture, encoder_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint") / architecture
    tiny.grounded_model(encoder_folder(architecture)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module", params=[("cpu", "openvino"), ("cpu", "torch"), CUDA], ids="-".join)
def predictor(checkpoint, request):
    return Predictor.load(checkpoint, *request.param)


def every_length():
    chance = random.Random(0)
    return [Tokens(chance.choices(range(5, 200), k=n), [0] * n) for n in range(3, tiny.MAX_LENGTH + 1)]


def test_logits_follow_float32_torch_at_every_length(checkpoint, predictor):
    expected = GroundedBERT.from_pretrained(checkpoint).predictor().logits(every_length())
    tolerance = 1e-2 if predictor.engine.precision == "float32" else 0.12
    assert expected.std(axis=0).max() > 0.08
    np.testing.assert_allclose(predictor.logits(every_length()), expected, atol=tolerance)


def test_a_verdict_does_not_depend_on_what_shares_its_batch(predictor):
    alone = np.concatenate([predictor.logits([tokens]) for tokens in every_length()])
    together = predictor.logits(every_length())
    np.testing.assert_array_equal(together.argmax(axis=1), alone.argmax(axis=1))
    np.testing.assert_allclose(together, alone, atol=1e-5 if predictor.engine.precision == "float32" else 1e-2)


def test_a_near_tie_gets_exactly_the_logits_that_it_has_alone(checkpoint, monkeypatch):
    monkeypatch.setattr(verdicts, "_NEAR_TIE", np.inf)
    predictor = Predictor.load(checkpoint, "cpu", "openvino")
    judge = verdicts.Judge(predictor.config, predictor.tokenizer, predictor.engine)
    alone = np.concatenate([judge.logits([tokens], True) for tokens in every_length()])
    np.testing.assert_allclose(judge.logits(every_length(), True), alone, atol=1e-6)


def test_an_engine_answers_the_same_after_a_rest(predictor):
    before = predictor.logits(every_length())
    predictor.engine.rest()
    np.testing.assert_array_equal(predictor.logits(every_length()), before)


def test_half_precision_stays_finite_and_close(checkpoint):
    model = GroundedBERT.from_pretrained(checkpoint).freeze()
    expected = model.predictor().logits(every_length())
    np.testing.assert_allclose(model.half().predictor().logits(every_length()), expected, atol=0.03)


def test_a_graph_is_exported_again_only_when_its_checkpoint_changes(encoder_folder, tmp_path, monkeypatch):
    exports = []

    def export(_, target):
        exports.append(target)
        target.mkdir(parents=True)
        (target / graphs.CHECKSUM_FILE).write_bytes(graphs.checksums(target))

    monkeypatch.setattr(graphs, "_export", export)
    tiny.grounded_model(encoder_folder("bert")).save_pretrained(folder := tmp_path / "saved")
    assert graphs.graph_folder(network_of(folder)) == graphs.graph_folder(network_of(folder))
    (folder / "model.safetensors").write_bytes(b"other weights")
    assert graphs.graph_folder(network_of(folder)) != exports[0]
    assert [target.exists() for target in exports] == [False, True]


def test_a_graph_with_one_flipped_byte_is_rebuilt(encoder_folder, tmp_path):
    tiny.grounded_model(encoder_folder("bert")).save_pretrained(folder := tmp_path / "saved")
    weights = graphs.graph_folder(network_of(folder)) / "graph.bin"
    sound = weights.read_bytes()
    weights.write_bytes(sound[:1000] + bytes([sound[1000] ^ 64]) + sound[1001:])
    Predictor.load(folder, "cpu", "openvino")
    assert weights.read_bytes() == sound


def test_importing_openvino_does_not_load_its_telemetry():
    script = """from groundedbert.engines.openvino_runtime import ov
from openvino.tools.ovc import telemetry_utils
print(telemetry_utils.tm.__name__)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip().endswith("telemetry_stub")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is an instruction set of x86")
@pytest.mark.parametrize("variable", ["ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"])
def test_a_processor_that_is_capped_at_avx2_computes_in_float32(variable):
    script = """from groundedbert.engines.devices import has_native_bfloat16
from groundedbert.engines.openvino_engine import cpu_precision
print(cpu_precision(), has_native_bfloat16("cpu"))"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_ISA")} | {variable: "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [b"float32", b"False"]


@pytest.mark.parametrize(
    ("gpus", "asked", "expected"),
    [
        (0, "auto", Backend("cpu", "openvino")),
        (1, "auto", Backend("cuda", "torch")),
        (1, "CPU", Backend("cpu", "openvino")),
        (2, "cuda:1", Backend("cuda:1", "torch")),
    ],
)
def test_the_device_follows_the_setting_and_the_hardware(monkeypatch, gpus, asked, expected):
    monkeypatch.setattr(devices, "cuda_devices", lambda: gpus)
    monkeypatch.setenv("GROUNDEDBERT_DEVICE", asked)
    assert choose_backend() == expected


@pytest.mark.parametrize(("asked", "cause"), [("cuda", "finds no CUDA GPUs"), ("tpu", "Unknown device 'tpu'")])
def test_a_device_that_is_not_there_is_a_clear_error(monkeypatch, asked, cause):
    monkeypatch.setattr(devices, "cuda_devices", lambda: 0)
    with pytest.raises(DeviceError, match=cause):
        choose_backend(asked)

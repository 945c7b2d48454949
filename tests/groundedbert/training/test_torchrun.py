import os
import subprocess
import sys

import torch

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import Stage
from groundedbert.data.datasets.examples import read_examples
from groundedbert.kinds.classifier.label_order import probe_set
from groundedbert.tasks.builtin import COLA
from groundedbert.training.finetune import TrainingData, finetune
from groundedbert.training.loop import Schedule
from groundedbert.training.start import FinetuneSettings


def test_two_processes_train_the_model_that_one_does(encoder_folder, tmp_path):
    """The 36 examples make batches of five, which split unevenly, and one of one, which leaves a process idle."""
    examples, encoder = probe_set(COLA), str(encoder_folder("bert"))
    rows = [f"{example.texts[0]}\t{1 - example.label}" for example in examples]
    (file := tmp_path / "train.tsv").write_text("\n".join(["sentence\tlabel", *rows]))
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--standalone", "--local-addr=127.0.0.1", "manage.py", "finetune", "cola", file]
    command += ["--encoder", encoder, "--output", tmp_path / "two", "--no-dropout", "--epochs=2", "--batch-size=5"]
    environment = os.environ | {"DJANGO_SETTINGS_MODULE": "demo_site.settings"}
    result = subprocess.run([*command, "--learning-rate=1e-3"], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("held-out") == 1

    data = TrainingData(COLA, read_examples(file, COLA))
    for name, rate in {"one": 1e-3, "untrained": 1e-12}.items():
        settings = FinetuneSettings(Schedule(2, 5, rate, dropout=False), encoder=encoder, fit_head_first=True)
        finetune(data, settings, tmp_path / name, Stage(command="", data=""))

    def weights(name):
        model = GroundedBERT.from_pretrained(tmp_path / name)
        return torch.nn.utils.parameters_to_vector(model.parameters())

    one, two, untrained = map(weights, ("one", "two", "untrained"))
    assert (two - one).norm() < 0.1 * (one - untrained).norm()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["one", "train.tsv", "two", "untrained"]

import math
import random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import HubModel, Stage
from groundedbert.data.datasets.examples import Example, one_hot
from groundedbert.data.datasets.holdout import hold_out
from groundedbert.engines.accelerator import start_accelerator
from groundedbert.errors import CheckpointError
from groundedbert.evaluation.classification import evaluate, expected_calibration_error
from groundedbert.kinds.classifier.label_order import probe_set
from groundedbert.kinds.classifier.networks import predictor_of
from groundedbert.kinds.classifier.verdicts import softmax
from groundedbert.tasks.builtin import COLA, MNLI
from groundedbert.tasks.own import own_task
from groundedbert.training import finetune as finetuning
from groundedbert.training import loop
from groundedbert.training.augment import unrelated_pair
from groundedbert.training.calibration import fit_temperature
from groundedbert.training.corrupt import certain_error
from groundedbert.training.defaults import default_schedule
from groundedbert.training.finetune import TrainingData, finetune
from groundedbert.training.loop import Schedule
from groundedbert.training.start import FinetuneSettings, starting_model
from groundedbert.training.synthesize import clear_pairs, synthesize
from groundedbert.training.teacher import load_teacher
from tests import tiny

STAGE = Stage(command="./manage.py finetune", data="Made up.")


def dog_or_not(count, seed):
    chance, examples = random.Random(seed), []
    for index in range(count):
        words = ["we", *chance.choices(["car", "book", "park"], k=2), "dog" if index % 2 else "soup"]
        examples.append(Example((" ".join(words),), one_hot(COLA, COLA.label_names[index % 2])))
    return examples


@pytest.fixture(scope="module")
def grounded(tmp_path_factory):
    encoder = tiny.save(tmp_path_factory.mktemp("e"), *tiny.make_classifier("deberta-v3", hidden_dropout_prob=0.02))
    tiny.grounded_model(encoder).save_pretrained(folder := tmp_path_factory.mktemp("g") / "grounded")
    return folder


@pytest.mark.parametrize("rank", [4, None], ids=["lora", "full"])
def test_fine_tuning_learns_the_task_and_leaves_the_module_alone(grounded, tmp_path, rank):
    settings = FinetuneSettings(Schedule(5, 32, 3e-3), grounding=str(grounded), rank=rank)
    config = finetune(TrainingData(COLA, dog_or_not(520, 0)), settings, tmp_path / "out", STAGE)
    model = GroundedBERT.from_pretrained(tmp_path / "out")
    assert evaluate(model.predictor(), dog_or_not(50, 1))["mcc"] > 0.9
    assert config.temperature != 1
    assert (tmp_path / "out/adapter").exists() == (rank is not None)
    assert "./manage.py finetune" in (tmp_path / "out/README.md").read_text()
    original = GroundedBERT.from_pretrained(grounded).grounding.state_dict()
    torch.testing.assert_close(model.grounding.state_dict(), original, atol=1e-3, rtol=0)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_resumed_run_ends_exactly_as_an_unbroken_one(grounded, tmp_path, monkeypatch):
    data, settings = TrainingData(COLA, dog_or_not(40, 0)), FinetuneSettings(Schedule(3, 8, 1e-2), str(grounded))
    finetune(data, settings, tmp_path / "unbroken", STAGE)

    def save_and_stop(*args, save=loop._save, **kwargs):
        save(*args, **kwargs)
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "_SAVE_EVERY", 7)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "_save", save_and_stop)
        for _ in range(3):  # At steps 7, 14 and 15. A run that began anew would never pass step 7.
            with pytest.raises(KeyboardInterrupt):
                finetune(data, settings, tmp_path / "resumed", STAGE)
        finetune(data, settings, tmp_path / "resumed", STAGE)
    for file in ("model.safetensors", "adapter/adapter_model.safetensors"):
        resumed, unbroken = (load_file(tmp_path / run / file) for run in ("resumed", "unbroken"))
        torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_training_starts_from_a_published_classifier_in_its_own_label_order(tmp_path):
    names = dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"]))
    published = tiny.save(tmp_path / "published", *tiny.make_classifier("bert", id2label=names))
    data = TrainingData(MNLI, [Example(("The dog ran", "It rained"), one_hot(MNLI, "entailment"))] * 4)
    finetune(data, FinetuneSettings(Schedule(1, 4, 1e-9), encoder=str(published)), tmp_path / "out", STAGE)
    theirs = tiny.as_ours(published, MNLI).head.weight
    torch.testing.assert_close(
        GroundedBERT.from_pretrained(tmp_path / "out").head.weight, theirs[[1, 2, 0]], atol=1e-3, rtol=0
    )


def test_a_batch_that_is_run_in_parts_gives_the_same_gradient():
    accelerator, numbers = start_accelerator(), [1.0, 2.0, 6.0]
    layer = torch.nn.Linear(1, 1, bias=False)
    objective = loop._Objective(layer, lambda part: layer(torch.tensor(part)[:, None]).mean())
    loss = loop._backward(accelerator, objective, [numbers[:2], numbers[2:]], weight=1.0)
    assert layer.weight.grad.item() == pytest.approx(3)
    assert loss == pytest.approx(3 * layer.weight.item())


@pytest.mark.parametrize("own", [True, False], ids=["itself", "another"])
def test_a_teachers_verdicts_replace_the_labels_if_it_knows_the_task(
    trained_folder, grounded, tmp_path, monkeypatch, own
):
    tiny.as_ours(trained_folder("cola"), COLA).save_pretrained(tmp_path / "teacher")
    settings = FinetuneSettings(Schedule(1, 8, 1e-9), start_from=str(tmp_path / "teacher"), self_distil=True)
    if not own:
        settings = FinetuneSettings(settings.schedule, str(grounded), teacher=str(trained_folder("cola")))
    probes, taught = probe_set(COLA), []
    flipped = [Example(example.texts, example.target[::-1]) for example in probes]
    with pytest.raises(CheckpointError, match="agrees with only 0%"):
        finetune(TrainingData(COLA, flipped), settings, tmp_path / "refused", STAGE)

    def record(model, examples, chance, samples=finetuning.samples):
        taught.extend(examples)
        return samples(model, examples, chance)

    monkeypatch.setattr(finetuning, "samples", record)
    finetune(TrainingData(COLA, flipped[:4] + probes[4:]), settings, tmp_path / "out", STAGE)
    right = {example.texts: example.label for example in probes}
    assert {example.texts for example in taught} & {example.texts for example in flipped[:4]}
    assert all(example.label == right[example.texts] and max(example.target) < 1 for example in taught)


def test_a_teachers_outputs_are_read_by_their_names(tmp_path):
    names = dict(enumerate(["CONTRADICTION", "ENTAILMENT", "NEUTRAL"]))
    published = tiny.save(tmp_path, *tiny.make_classifier("bert", id2label=names))
    assert load_teacher(str(published), MNLI).config.labels == ("contradiction", "entailment", "neutral")


def test_only_a_module_that_still_has_its_encoder_claims_to_score_photos(grounded, tmp_path):
    model = GroundedBERT.from_pretrained(grounded)
    photos = model.config.grounding.replace(image_encoder=HubModel(id="some/encoder", revision="0" * 40))
    model.config = model.config.replace(grounding=photos, task=None, labels=())
    model.save_pretrained(tmp_path / "grounded")

    def start(name, **options):
        return starting_model(COLA, FinetuneSettings(Schedule(1, 1, 1), str(tmp_path / name), **options), STAGE)

    start("grounded", rank=None).save_pretrained(tmp_path / "full")
    assert start("grounded").config.scores_photos
    assert not start("grounded", control=True).config.scores_photos
    assert not start("full").config.scores_photos


def test_calibration_undoes_overconfidence():
    chance = np.random.default_rng(0)
    logits = chance.normal(0, 2, (4000, 3)).astype(np.float32)
    labels = [chance.choice(3, p=row) for row in softmax(logits, 1.0)]
    exact = [Example(("", ""), tuple(np.eye(3)[label])) for label in labels]
    negated = [Example(("", ""), (0, 0.5, 0.5) if label else (1, 0, 0)) for label in labels]
    assert [fit_temperature(3 * logits, examples) for examples in (exact, negated)] == pytest.approx([3, 3], rel=0.1)


def test_a_few_right_answers_do_not_calibrate_a_model_to_certainty():
    logits = np.array([[9, 0]] * 18, np.float32)
    assert softmax(logits, fit_temperature(logits, [Example(("",), (1, 0))] * 18))[0, 0] == pytest.approx(
        0.95, abs=0.01
    )


@pytest.mark.parametrize(("family", "labels"), [("bert", 2), ("deberta-v3", 3)])
def test_a_head_that_is_fitted_first_knows_the_examples_before_any_step(encoder_folder, family, labels):
    task = own_task("words", 1, tiny.WORDS[:labels])
    examples = [Example((f"{word} {word}",), one_hot(task, word)) for word in task.label_names] * 3
    settings = FinetuneSettings(Schedule(1, 1, 1), encoder=str(encoder_folder(family)), fit_head_first=True)
    assert evaluate(predictor_of(starting_model(task, settings, STAGE, examples)), examples)["accuracy"] == 1


def test_only_a_small_file_changes_the_default_schedule():
    assert default_schedule(8551, full=False, is_new=True) == Schedule(3, 32, 5e-4)
    for rows in (40, 100, 300, 1000, 1999):
        schedule = default_schedule(rows, full=False, is_new=True)
        assert 100 <= schedule.epochs * math.ceil(rows / schedule.batch_size) <= 200


def test_calibration_error_weighs_each_bins_gap_by_its_size():
    confidence, correct = np.array([0.9, 0.9, 0.9, 0.6]), np.array([True, True, False, True])
    assert expected_calibration_error(confidence, correct) == pytest.approx(0.75 * (0.9 - 2 / 3) + 0.25 * 0.4)


def test_unrelated_pairs_share_no_content_word():
    examples = [Example((f"The {word} fell", f"A {word} is down"), (1, 0, 0)) for word in ("tree", "price", "horse")]
    for seed in range(20):
        first, second = unrelated_pair(examples, [], (0, 1, 0), random.Random(seed)).texts
        assert first.split()[1] != second.split()[1]


def test_synthetic_sentences_are_new_and_owe_nothing_to_the_held_out_slice():
    examples = [Example((f"She walks to the shop{index} today.",), (1, 0)) for index in range(100)]
    made = synthesize(examples, ["The children are playing outside."], 300, seed=0)
    assert len(made) > 200
    assert "The children are playing outside" in made
    assert any(" walk " in text or " walked " in text or " walking " in text for text in made)
    held_out = {example.texts[0].split()[4] for example in hold_out(examples, 3000)[1]}
    assert len(held_out) == 10
    assert held_out.isdisjoint(word for text in made for word in text.split())


def test_training_further_keeps_the_adapter_and_the_history(grounded, tmp_path):
    data, schedule = TrainingData(COLA, dog_or_not(16, 0)), Schedule(1, 8, 1e-2)
    first = finetune(data, FinetuneSettings(schedule, str(grounded), rank=2), tmp_path / "first", STAGE)
    second = finetune(data, FinetuneSettings(schedule, start_from=str(tmp_path / "first")), tmp_path / "second", STAGE)
    assert second.training == (*first.training, STAGE)
    before, after = (load_file(tmp_path / run / "adapter/adapter_model.safetensors") for run in ("first", "second"))
    assert all(0 < (after[name] - before[name]).abs().max() < 0.05 for name in before)


def test_certain_errors_regularise_and_swap_articles():
    made = {certain_error("The children ate an apple.", random.Random(seed)) for seed in range(40)}
    assert made == {"The childs ate an apple.", "The children eated an apple.", "The children ate a apple."}


def test_clear_pairs_keep_only_what_the_teacher_accepts_with_a_faulty_copy(trained_folder):
    teacher = tiny.as_ours(trained_folder("cola"), COLA).predictor()
    probes = probe_set(COLA)
    made = clear_pairs(teacher, [example.texts[0] for example in probes], 80, seed=0)
    assert made
    assert set(made[::2]) <= {example for example in probes if example.label == 0}
    assert {example.target for example in made[1::2]} == {(0, 1)}


@pytest.mark.parametrize("family", ["deberta-v3", "distilbert"])
@pytest.mark.parametrize(("top_layers", "adapted"), [(None, "0123"), (2, "23")])
def test_an_adapter_covers_six_linear_layers_in_each_chosen_layer(encoder_folder, family, top_layers, adapted):
    settings = FinetuneSettings(Schedule(1, 1, 1), encoder=str(encoder_folder(family)), top_layers=top_layers)
    model = starting_model(COLA, settings, STAGE)
    names = [name for name, _ in model.named_parameters() if "lora_A" in name]
    assert [name.split("layer.")[1][0] for name in names] == sorted(adapted * 6)

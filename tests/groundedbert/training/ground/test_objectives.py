"""Each loss is traced back to the places that it reads, and those are compared with what the model was shown."""

import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn import functional

from groundedbert import GroundedBERT
from groundedbert.checkpoints.config import CheckpointConfig, CrossModalConfig, GroundingConfig
from groundedbert.data.datasets.captions import read_photos
from groundedbert.features.pairs import Pairs
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.text.tokenizer import Tokens
from groundedbert.training.ground.choice import MultipleChoice
from groundedbert.training.ground.contrastive import Contrastive, contrastive_loss
from groundedbert.training.ground.masking import UNMASKED, mask_words
from groundedbert.training.ground.pretraining import Pretraining
from groundedbert.training.ground.settings import TASKS
from tests import scenes

BATCH = random.Random(0).sample(range(120), 100)
both_methods = pytest.mark.parametrize("method", ["objects", "vilbert"])


@pytest.fixture
def pairs_for(encoder_folder, scene_folder):
    def build(method, **changes):
        sizes = {"dim": 8, "image_size": 6, "dropout": 0, "alignment": "best", "cross_modal": CrossModalConfig()}
        torch.manual_seed(0)
        config = CheckpointConfig(grounding=GroundingConfig(method=method, **sizes | changes))
        model = GroundedBERT(config, load_pretrained(encoder_folder("bert"))).eval()
        pairs = Pairs.of(model, scenes.QuarterDetector(), read_photos(scene_folder, "val"))
        return pairs.with_cache()

    return build


def step(pairs, tasks):
    objective, seen = Pretraining(pairs, tasks, copies=2).eval(), []
    objective.grounding.cross_modal.register_forward_hook(lambda _, inputs, fused: seen.extend([*inputs, fused]))
    losses = objective.losses(BATCH)
    tokens, _, regions, fused = seen
    own = pairs.photos[pairs.photo_of[BATCH]].trimmed()
    return SimpleNamespace(
        objective=objective, losses=losses, tokens=tokens[:, 0], regions=regions, fused=fused, own=own
    )


def reads(loss, states):
    return torch.autograd.grad(loss, states, retain_graph=True)[0].any(dim=-1)


def test_words_are_masked_as_bert_masks_them():
    tokens, chance, fates = Tokens([1, *range(100, 120), 2], [0] * 22), random.Random(0), Counter()
    for _ in range(2000):
        masked, targets = mask_words(tokens, 4, range(1000, 2000), chance)
        assert targets[0] == targets[-1] == UNMASKED
        for true, shown, target in zip(tokens.ids, masked.ids, targets, strict=True):
            assert target == true or (target == UNMASKED and shown == true)
            fates[target != UNMASKED and ("mask" if shown == 4 else "kept" if shown == true else "other")] += 1
    shares = [fates[fate] / (0.15 * 20 * 2000) for fate in ("mask", "other", "kept")]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.02)


@both_methods
def test_a_word_is_predicted_where_the_encoder_did_not_see_it_and_with_its_own_photo(pairs_for, method):
    pairs = pairs_for(method)
    run = step(pairs, TASKS)
    read = reads(run.losses["words"], run.fused.text)
    assert not read[:, 1].any()
    rows, places = read[:, 0].nonzero(as_tuple=True)
    true_ids = torch.tensor([pairs.tokens[index].ids for index in BATCH])
    logits = run.objective.word_head(run.fused.text[rows, 0, places])
    classes = torch.tensor([run.objective.vocabulary.tolist().index(token) for token in true_ids[rows, places]])
    assert run.losses["words"].item() == pytest.approx(functional.cross_entropy(logits, classes).item())

    masked_ids = true_ids.masked_fill(read[:, 0], pairs.model.source_tokenizer.mask_token_id)
    states = pairs.model.caption_states([Tokens(ids, [0] * len(ids)) for ids in masked_ids.tolist()])
    expected = pairs.embed_captions(BATCH, states).padded()[0]
    as_if_masked = functional.cosine_similarity(run.tokens, expected, dim=-1).amin(dim=1) > 0.995
    assert len(rows) > 20
    assert 0.6 < as_if_masked[rows].float().mean() < 1  # The rest were kept or replaced.


@both_methods
def test_a_region_is_predicted_where_it_was_zeroed_from_what_the_detector_saw_there(pairs_for, method):
    run = step(pairs_for(method), TASKS)
    read, zeroed = reads(run.losses["regions"], run.fused.photo), ~run.regions.features[:, 0].any(dim=-1)
    assert torch.equal(read[:, 0], zeroed)
    assert not read[:, 1].any()
    assert not zeroed[:, 0].any()
    assert 0.05 < zeroed[:, 1:].float().mean() < 0.3
    predicted, truth = run.objective.region_head(run.fused.photo[:, 0][zeroed]), run.own.features[zeroed]
    expected = (functional.cross_entropy if method == "vilbert" else functional.mse_loss)(predicted, truth)
    assert run.losses["regions"].item() == pytest.approx(expected.item(), rel=1e-4)


@both_methods
def test_matching_raises_a_captions_own_photo_and_lowers_one_that_is_never_its_own(pairs_for, method):
    run = step(pairs_for(method), ["matching"])
    is_own = (run.regions.classes == run.own.classes[:, None]).flatten(2).all(dim=-1)
    assert is_own.tolist() == [[True, False]] * len(BATCH)
    assert torch.equal(torch.autograd.grad(run.losses["matching"], run.fused.match)[0] < 0, is_own)


@pytest.mark.parametrize(
    ("tasks", "losses"), [(["words"], {"words"}), (["regions"], {"regions"}), (["matching"], {"matching", "contrast"})]
)
def test_each_task_alone_trains_the_module_and_masks_only_what_it_predicts(pairs_for, tasks, losses):
    pairs = pairs_for("objects")
    run = step(pairs, tasks)
    assert run.losses.keys() == losses
    assert torch.autograd.grad(sum(run.losses.values()), run.objective.grounding.text.layers[0].weight)[0].any()
    assert torch.equal(run.tokens, pairs.embed_captions(BATCH).padded()[0]) == ("words" not in tasks)
    assert bool(run.regions.features.any(dim=-1).all()) == ("regions" not in tasks)


def test_of_four_choices_only_the_first_is_a_true_pair(pairs_for):
    pairs = pairs_for("vilbert")
    batch = [index for index in BATCH if pairs.photo_of[index] != 3]
    caption_of, photo_of = MultipleChoice(pairs, np.delete(np.arange(15), 3)).choices(batch)
    assert (pairs.photo_of[batch][caption_of] == photo_of).tolist() == [[True, False, False, False]] * len(batch)
    assert 3 not in photo_of  # It is held out.


@pytest.mark.parametrize(("method", "alignment"), [("groundedbert", "whole"), ("vgbert", "best")])
def test_contrast_is_lowest_when_each_caption_points_at_its_own_photo(pairs_for, monkeypatch, method, alignment):
    pairs = pairs_for(method, alignment=alignment, dim=64, cross_modal=None)
    wholes = pairs.embed_photos(range(15)).features[:, 0].detach().repeat_interleave(8 * 6, dim=0).view(120, 6, -1)

    def loss(shift):
        monkeypatch.setattr(pairs.model.grounding.text, "forward", lambda _: wholes.roll(shift, 0)[BATCH].flatten(0, 1))
        return Contrastive(pairs)(BATCH)

    assert loss(0) + 1 < min(loss(8 * photos) for photos in range(1, 15))


def test_two_captions_of_one_photo_are_not_each_others_negatives():
    scores = 50 * torch.tensor([[1.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    floor = torch.tensor(2.0).log() / 4
    assert contrastive_loss(scores, torch.tensor([0, 0, 1])) == pytest.approx(floor)

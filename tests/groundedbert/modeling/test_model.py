import pytest
import torch
from transformers import AutoModelForSequenceClassification

from groundedbert.modeling.tensors import as_tensors
from groundedbert.tasks.builtin import MNLI
from tests import tiny

PAIRS = [("the dog ran", "it rained"), ("we ate dinner at home " * 30, "a meal"), ("a", "b")]


def batch_for(model):
    return as_tensors(model.tokenizer.pad([model.tokenizer.encode(pair, truncate=True) for pair in PAIRS]), "cpu")


@pytest.mark.parametrize("frozen", [False, True])
@torch.no_grad()
def test_logits_and_token_states_equal_those_of_transformers(architecture, encoder_folder, frozen):
    model = tiny.as_ours(encoder_folder(architecture), MNLI)
    ids, mask, types = batch_for(model)
    assert ids.size(1) == tiny.MAX_LENGTH
    reference = AutoModelForSequenceClassification.from_pretrained(encoder_folder(architecture))
    expected = reference(input_ids=ids, attention_mask=mask, token_type_ids=types, output_hidden_states=True)
    if frozen:
        model.freeze()
    torch.testing.assert_close(model(ids, mask, types), expected.logits, atol=1e-4, rtol=0)
    states = model.token_representations(ids, mask, types)
    torch.testing.assert_close(states, expected.hidden_states[-1][mask.bool()], atol=1e-4, rtol=0)


@torch.no_grad()
def test_the_encoder_can_stop_after_its_first_layers(architecture, encoder_folder):
    model = tiny.as_ours(encoder_folder(architecture), MNLI)
    batch = batch_for(model)
    every_layer = model.encoder(*batch, first_only=False)
    torch.testing.assert_close(model.encoder(*batch, first_only=False, depth=2), every_layer[:3])


@torch.no_grad()
def test_the_visual_embedding_reaches_the_logits(architecture, encoder_folder):
    model = tiny.grounded_model(encoder_folder(architecture))
    batch = batch_for(model)
    logits, (textual, visual) = model(*batch), model.sentence_representation(*batch).split([32, 8], dim=1)
    torch.testing.assert_close(visual.norm(dim=1), torch.ones(3))
    parts = model.logit_parts(*batch)
    torch.testing.assert_close(parts.sum(dim=1), logits)
    for weight in model.grounding.text.layers[-1].parameters():
        weight.neg_()
    torch.testing.assert_close(model.sentence_representation(*batch)[:, :32], textual)
    change = 2 * parts[:, 1]
    assert change.abs().max() > 0.01
    torch.testing.assert_close(logits - model(*batch), change)


@torch.no_grad()
def test_each_token_is_joined_with_its_own_visual_embedding(encoder_folder):
    model = tiny.grounded_model(encoder_folder("bert"))
    batch = batch_for(model)
    tokens = model.token_representations(*batch)
    assert tokens.shape == (batch[1].sum(), 32 + 8)
    torch.testing.assert_close(tokens[0, 32:], model.sentence_representation(*batch)[0, 32:])
    assert not torch.allclose(tokens[0, 32:], tokens[1, 32:])

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from groundedbert.checkpoints.config import CheckpointConfig, HubModel
from groundedbert.errors import InputError
from groundedbert.modeling import pooling
from groundedbert.modeling.tensors import as_tensors
from groundedbert.paths import shipped_checkpoints
from tests import tiny

TEXTS = ["The old man read a book on the train.", "A dog.", "The children like the park.", "She made soup."]


@pytest.fixture
def model(encoder_folder):
    return tiny.grounded_model(encoder_folder("bert"))


def with_learned_pooling(model, folder, monkeypatch):
    model.config = model.config.replace(encoder=HubModel(id="tiny/encoder", revision="0" * 40))
    save_file(pooling.LearnedPooling(12, 32).state_dict(), pooling.pooling_file(folder, "tiny/encoder"))
    monkeypatch.setattr(pooling, "SHIPPED_POOLINGS", folder)
    return model


@pytest.mark.parametrize("learned", [False, True])
def test_a_text_gets_one_unit_vector_whatever_else_is_in_the_call(
    architecture, learned, encoder_folder, tmp_path, monkeypatch
):
    model = tiny.grounded_model(encoder_folder(architecture)).train()
    vectors = (with_learned_pooling(model, tmp_path, monkeypatch) if learned else model).encode(iter(TEXTS))
    assert (vectors.shape, vectors.dtype) == ((4, 12 if learned else 32), np.float32)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert vectors == pytest.approx(np.stack([model.encode(text) for text in TEXTS]), abs=1e-5)
    assert len(np.unique(vectors, axis=0)) == 4
    assert model.encode([]).shape == (0, vectors.shape[1])


def test_without_training_rare_words_count_for_more_than_common_ones_and_punctuation(model):
    query, same_topic, same_frame = model.encode(
        ["It is a train, and that is it!", "My TRAIN", "It is a book, and that is it!"]
    )
    assert query @ same_topic > query @ same_frame + 0.2


def test_a_text_past_the_limit_is_read_to_its_end(model):
    start, end = "dog " * tiny.MAX_LENGTH, "soup " * 4 * tiny.MAX_LENGTH
    whole, dog, soup = model.encode([start + end, "dog", "soup"])
    assert whole @ soup > whole @ dog


@pytest.mark.parametrize(
    ("text", "code"),
    [(" ", "blank"), (None, "required"), (3.5, "wrong_type"), ("a" * 50_001, "too_long")],
    ids=range(4),
)
def test_a_bad_text_is_refused_with_its_place(model, text, code):
    for method in (model.encode, model.sentence_representation, model.token_representations):
        with pytest.raises(InputError) as refusal:
            method(["A dog.", text])
        assert (refusal.value.code, refusal.value.index) == (code, 1)


def test_encoding_adds_nothing_to_a_saved_checkpoint(model):
    before = set(model.state_dict())
    model.encode("A dog.")
    assert set(model.state_dict()) == before


@pytest.mark.parametrize("name", ["sentence_representation", "token_representations"])
def test_representations_of_texts_equal_those_of_their_tensors(model, name):
    represent, inputs = getattr(model, name), [(TEXTS[0],), (TEXTS[1],), (TEXTS[2], TEXTS[3])]
    batches = [as_tensors(model.tokenizer.pad([model.tokenizer.encode(texts)]), "cpu") for texts in inputs]
    expected = [represent(*batch) for batch in batches]
    torch.testing.assert_close(represent(TEXTS[0]), expected[0])
    torch.testing.assert_close(represent(*inputs[2]), expected[2])
    torch.testing.assert_close(represent([TEXTS[0], TEXTS[1], inputs[2]]), torch.cat(expected))
    by_name = dict(zip(("input_ids", "attention_mask", "token_type_ids"), batches[0], strict=True))
    torch.testing.assert_close(represent(**by_name), expected[0])


def test_a_representation_is_cut_only_on_request(model):
    with pytest.raises(InputError, match="truncate"):
        model.token_representations("dog " * 200)
    assert len(model.token_representations("dog " * 200, truncate=True)) == tiny.MAX_LENGTH


def test_every_shipped_encoder_has_a_learned_pooling():
    configs = [CheckpointConfig.read(folder) for folder in shipped_checkpoints().values()]
    encoders = {config.encoder.id for config in configs if config.kind == "classifier"}
    for encoder in encoders:
        weights = load_file(pooling.pooling_file(pooling.SHIPPED_POOLINGS, encoder))
        pooling.LearnedPooling(*weights["projection.weight"].shape).load_state_dict(weights)
    assert len(encoders) == len(list(pooling.SHIPPED_POOLINGS.glob("*.safetensors")))

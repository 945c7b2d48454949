import numpy as np
import pytest
from transformers import pipeline

pytestmark = pytest.mark.usefixtures("site")

GOOD, BAD = "It rained all night.", "Rained it night all."


@pytest.fixture
def post(client):
    return lambda path, **body: client.post(path, body, content_type="application/json")


def labels(ranking):
    return [labels(item) if isinstance(item, list) else item["label"] for item in ranking]


def test_tei_answers_one_input_flat_and_a_batch_nested(post):
    assert labels(post("/tei/cola/predict", inputs=BAD).json()) == ["unacceptable", "acceptable"]
    assert len(labels(post("/tei/mnli/predict/", inputs=[GOOD, BAD]).json())) == 3
    batch = post("/tei/cola/predict", inputs=[[GOOD], [BAD]]).json()
    assert labels(batch) == [["acceptable", "unacceptable"], ["unacceptable", "acceptable"]]


def test_raw_scores_are_the_logits_behind_the_probabilities(post):
    raw, usual = (
        [item["score"] for item in post("/tei/cola/predict", inputs=GOOD, raw_scores=r).json()] for r in (True, False)
    )
    assert np.exp(raw) / np.exp(raw).sum() == pytest.approx(usual)
    sigmoid = post("/hf/cola", inputs=GOOD, parameters={"function_to_apply": "sigmoid", "top_k": 1}).json()
    assert sigmoid == [[{"label": "acceptable", "score": pytest.approx(1 / (1 + np.exp(-raw[0])))}]]


@pytest.mark.parametrize("inputs", [[GOOD, BAD], [], None, [[GOOD], BAD], "dog " * 200])
def test_tei_errors_carry_an_error_type(post, inputs):
    response = post("/tei/cola/predict", inputs=inputs)
    assert (response.status_code, response.json()["error_type"]) == (400, "Validation")


@pytest.mark.parametrize("multi_label", [False, True])
def test_zero_shot_scores_are_the_pipelines_on_a_plain_model(post, trained_folder, multi_label):
    reference = pipeline("zero-shot-classification", str(trained_folder("mnli")), device="cpu")
    reference.model.config.label2id = {"entailment": 0, "neutral": 1, "contradiction": 2}
    parameters = {"candidate_labels": ["a dog", "the storm", "{0.x}"], "multi_label": multi_label}
    expected = reference(GOOD, **parameters)
    answer = post("/hf/zero-shot", inputs=GOOD, parameters=parameters).json()
    assert labels(answer) == expected["labels"]
    assert [item["score"] for item in answer] == pytest.approx(expected["scores"], abs=1e-4)


@pytest.mark.parametrize(
    ("parameters", "field"),
    [
        ({}, "candidate_labels"),
        ({"candidate_labels": ["a", 1]}, "candidate_labels"),
        ({"candidate_labels": "a,b", "hypothesis_template": "No place."}, "hypothesis_template"),
    ],
)
def test_bad_zero_shot_parameters_are_named(post, parameters, field):
    assert post("/hf/zero-shot", inputs=GOOD, parameters=parameters).json()["field"] == field

from unittest.mock import Mock

import numpy as np
import pytest
from transformers import pipeline

from groundedbert.errors import EngineError, OverloadedError
from inference.serving.live import live_models
from inference.serving.loaded import LoadedModels
from inference.verdicts.api import tei

pytestmark = pytest.mark.usefixtures("site")

GOOD, BAD = "It rained all night.", "Rained it night all."
LONG = "The dog ran in the park. " * 60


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


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("top_k", 0, "invalid"),
        ("top_k", True, "wrong_type"),
        ("function_to_apply", "tanh", "invalid"),
        ("function_to_apply", 7, "wrong_type"),
    ],
)
def test_a_bad_parameter_is_named(post, name, value, code):
    error = post("/hf/cola", inputs=GOOD, parameters={name: value}).json()
    assert (error["code"], error["field"], error["error"].split()[0]) == (code, name, name)


@pytest.mark.parametrize(
    ("inputs", "status", "kind"),
    [
        *((inputs, 422, "Validation") for inputs in ([GOOD, BAD], None, [[GOOD], BAD], [[GOOD]] * 257)),
        *((inputs, 400, "Empty") for inputs in ("", [])),
    ],
)
def test_tei_refuses_bad_input_with_its_own_status_and_error_type(post, inputs, status, kind):
    response = post("/tei/cola/predict", inputs=inputs)
    assert (response.status_code, response.json()["error_type"]) == (status, kind)


@pytest.mark.parametrize(
    ("error", "status", "kind"), [(EngineError(), 424, "Backend"), (OverloadedError(), 429, "Overloaded")]
)
def test_tei_reports_the_servers_failures_with_its_own_status(post, monkeypatch, error, status, kind):
    monkeypatch.setattr(tei, "judge", Mock(side_effect=error))
    response = post("/tei/cola/predict", inputs=GOOD)
    assert (response.status_code, response.json()["error_type"]) == (status, kind)


@pytest.mark.parametrize(
    ("path", "body", "refusal"),
    [
        ("/hf/cola", lambda text, cut: {"inputs": text, "parameters": {"truncation": cut}}, 400),
        (
            "/hf/zero-shot",
            lambda text, cut: {"inputs": text, "parameters": {"candidate_labels": "dog,car", "truncation": cut}},
            400,
        ),
        ("/tei/mnli/predict", lambda text, cut: {"inputs": [text, GOOD], "truncate": cut}, 422),
    ],
)
def test_a_long_text_is_cut_by_default_and_a_header_says_so(post, path, body, refusal):
    cut, short, refused = (post(path, **body(*given)) for given in [(LONG, None), (GOOD, None), (LONG, False)])
    assert (cut.status_code, cut["X-Truncated"]) == (200, "true")
    assert cut.json() == post(path, **body(LONG + GOOD, True)).json()
    assert (short.status_code, short.has_header("X-Truncated")) == (200, False)
    assert (refused.status_code, refused.json()["code"]) == (refusal, "too_long")


def test_a_browser_may_read_that_a_batch_was_cut_and_the_warning_names_the_inputs(client, settings):
    settings.CORS_ALLOW_ALL_ORIGINS = True
    response = client.post(
        "/hf/cola", {"inputs": [LONG, GOOD, LONG]}, "application/json", headers={"Origin": "https://app.example"}
    )
    assert "x-truncated" in response["Access-Control-Expose-Headers"]
    assert response["X-HF-Warning"].endswith(": 0, 2.")


@pytest.mark.parametrize("address", ["/hf/cola", "/hf/zero-shot", "/tei/mnli"])
def test_health_follows_the_model_and_only_info_needs_a_key(client, settings, monkeypatch, address):
    settings.API_KEYS = ["key"]
    assert [client.get(f"{address}/{route}").status_code for route in ("health", "info")] == [200, 401]
    monkeypatch.setattr(live_models, "loaded", LoadedModels())
    assert client.get(f"{address}/health").status_code == 503


def test_info_describes_the_model_that_answers(client, post):
    info = client.get("/tei/mnli/info").json()
    (model,) = (each for each in client.get("/api/v1/models").json()["models"] if each["task"] == "mnli")
    assert (info["model_id"], info["max_input_length"]) == (model["name"], model["max_tokens"])
    assert info["model_type"]["classifier"]["id2label"] == {"0": "entailment", "1": "neutral", "2": "contradiction"}
    assert client.get("/hf/zero-shot/info").json() == info
    assert client.get("/tei/sst2/info").json()["code"] == "unknown_task"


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

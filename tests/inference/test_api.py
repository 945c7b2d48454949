import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from inference.serving.live import live_models
from inference.serving.loaded import LoadedModels

pytestmark = pytest.mark.usefixtures("site")

GOOD, BAD, LONG = "It rained all night.", "Rained it night all.", "the dog ran " * 50


@pytest.mark.parametrize("path", ["cola", "cola/"])
def test_a_sentence_gets_a_verdict_with_no_query_and_no_cookie(ask, path, django_assert_num_queries):
    with django_assert_num_queries(0):
        response = ask({"sentence": GOOD}, path)
    answer = response.json()
    assert answer == {
        "label": "acceptable",
        "probabilities": answer["probabilities"],
        "truncated": False,
        "model": "tiny-cola",
    }
    assert list(answer["probabilities"]) == ["acceptable", "unacceptable"]
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert not response.cookies


def test_a_batch_is_answered_in_order(ask):
    texts = [BAD, "The dog chased the ball across the yard.", BAD, GOOD] * 64
    results = ask({"inputs": [{"sentence": text} for text in texts]}).json()["results"]
    assert [result["label"] for result in results] == ["unacceptable", "acceptable"] * 128


def test_truncation_happens_only_on_request_and_is_reported(ask):
    body = {"inputs": [{"premise": GOOD, "hypothesis": GOOD}, {"premise": LONG, "hypothesis": GOOD}]}
    assert [r["truncated"] for r in ask(body | {"truncate": True}, "mnli").json()["results"]] == [False, True]
    refusal = ask(body, "mnli").json()
    assert (refusal["code"], refusal["field"], refusal["index"]) == ("too_long", "premise", 1)
    assert "tokens long, and the limit is 96" in refusal["error"]


@pytest.mark.parametrize(
    ("body", "code", "field", "index"),
    [
        ({}, "required", "sentence", None),
        ({"text": GOOD}, "required", "sentence", None),
        ({"sentence": ""}, "blank", "sentence", None),
        ({"sentence": " \n\u200b"}, "blank", "sentence", None),
        ({"sentence": 7}, "wrong_type", "sentence", None),
        ({"sentence": ["a"]}, "wrong_type", "sentence", None),
        ({"sentence": "a\0b"}, "invalid_character", "sentence", None),
        ('{"sentence": "a\\ud800"}', "invalid_character", "sentence", None),
        ({"sentence": "a" * 50_001, "truncate": True}, "too_long", "sentence", None),
        ({"sentence": "Le chat est sur la table."}, "not_english", "sentence", None),
        ({"sentence": GOOD, "truncate": "yes"}, "wrong_type", "truncate", None),
        ({"sentence": GOOD, "model": "tiny-mnli"}, "unknown_model", "model", None),
        ({"sentence": GOOD, "inputs": []}, "conflicting_fields", "inputs", None),
        ({"inputs": []}, "batch_size", "inputs", None),
        ({"inputs": [{"sentence": GOOD}] * 257}, "batch_size", "inputs", None),
        ({"inputs": GOOD}, "wrong_type", "inputs", None),
        ({"inputs": [{"sentence": GOOD}, GOOD]}, "wrong_type", "inputs", 1),
        ({"inputs": [{"sentence": GOOD, "model": "x"}]}, "conflicting_fields", "model", 0),
        ({"inputs": [{"sentence": GOOD}, {"sentence": None}]}, "required", "sentence", 1),
        ("[]", "wrong_type", None, None),
        ("{", "malformed_json", None, None),
        (b'{"sentence": "\xff"}', "malformed_json", None, None),
        ("[" * 100_000, "malformed_json", None, None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_bad_input_gets_a_400_that_names_the_cause(ask, body, code, field, index):
    response = ask(body)
    error = response.json()
    assert (response.status_code, error["code"], error.get("field"), error.get("index")) == (400, code, field, index)
    assert error["error"]


def test_every_other_error_is_json_too(client, ask):
    responses = {
        (413, "body_too_large"): ask({"sentence": "a" * 5 * 2**20}),
        (404, "unknown_task"): ask({}, "sst2"),
        (404, "not_found"): client.get("/api/v1/nothing"),
        (405, "method_not_allowed"): client.get("/api/v1/predict/cola", headers={"Accept": "text/html"}),
        (415, "unsupported_media_type"): client.post("/api/v1/predict/cola", {"sentence": GOOD}),
        (400, "unknown_host"): client.post("/api/v1/predict/cola", headers={"Host": "elsewhere.example"}),
    }
    assert [(response.status_code, response.json()["code"]) for response in responses.values()] == list(responses)


KEYS = st.sampled_from(["sentence", "inputs", "model", "truncate", "x"])
SCALARS = st.none() | st.booleans() | st.floats() | st.text(st.characters()) | st.just(GOOD)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.dictionaries(
        KEYS, st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5)
    )
)
def test_no_json_body_is_a_server_error(ask, body):
    assert ask(json.dumps(body)).status_code in (200, 400)


def test_models_lists_what_is_offered_with_its_scores(client, second):
    models = {model["name"]: model for model in client.get("/api/v1/models").json()["models"]}
    assert {name: model["default"] for name, model in models.items()} == {
        "tiny-cola": True,
        "second": False,
        "tiny-mnli": True,
    }
    assert models["second"]["scores"]["built-in probe set"]["accuracy"] == 1
    assert models["second"]["grounded"] is False


def test_until_the_models_are_loaded_the_server_is_alive_but_not_ready(client, ask):
    assert client.get("/readyz").json()["device"] == "cpu"
    live_models.loaded = LoadedModels()
    assert client.get("/healthz").status_code == 200
    for response in (client.get("/readyz"), ask({"sentence": GOOD})):
        assert (response.status_code, response["Retry-After"], response.json()["code"]) == (503, "1", "not_ready")

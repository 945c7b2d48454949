"""The three APIs, for the tasks that an admin adds while the server runs."""

import pytest
from drf_spectacular.validation import validate_schema
from jsonschema import validate

from inference.models import Checkpoint
from inference.serving.live import live_models

pytestmark = pytest.mark.usefixtures("site")

ONE, OTHER = "It rained all night.", "A dog ran."
# Some of these mean something to JSON Schema, to pydantic or to Python.
ODD_LABELS = ("$ref", "properties", "title", "model_config", "__class__", "<b>", "très bien 😀", "a/b", "0", "null")


@pytest.fixture
def post(client):
    return lambda path, **body: client.post(path, body, content_type="application/json")


@pytest.mark.parametrize("texts", [{"text": ONE}, {"text": ONE, "text_pair": OTHER}])
def test_the_three_apis_give_the_same_scores_and_the_schema_describes_them(own_task, client, post, texts):
    labels = (*ODD_LABELS, *(f"topic {number}" for number in range(90)))
    own_task("my-topics", labels, pair=len(texts) == 2)
    schema = client.get("/api/schema/?format=json").json()
    validate_schema(schema)

    def answer(path, **body):
        described, content = schema["paths"][f"{path}/"]["post"], post(path, **body).json()
        for instance, part in [(body, described["requestBody"]), (content, described["responses"]["200"])]:
            validate(instance, part["content"]["application/json"]["schema"] | {"components": schema["components"]})
        return content

    verdict = answer("/api/v1/predict/my-topics", **texts, explain=True)
    assert set(verdict["probabilities"]) == set(verdict["explanation"]["logits"]) == set(labels)
    assert {word["field"] for word in verdict["explanation"]["words"]} == set(texts)
    assert set(schema["components"]["schemas"]["Verdict_my-topics"]["properties"]["label"]["enum"]) == set(labels)
    expected = pytest.approx(verdict["probabilities"], abs=1e-5)
    assert [r["probabilities"] for r in answer("/api/v1/predict/my-topics", inputs=[texts] * 2)["results"]] == [
        expected
    ] * 2
    for ranking in (
        answer("/hf/my-topics", inputs=texts)[0],
        answer("/tei/my-topics/predict", inputs=list(texts.values())),
    ):
        assert {item["label"]: item["score"] for item in ranking} == expected
        assert ranking[0]["label"] == verdict["label"]
    assert set(client.get("/tei/my-topics/info").json()["model_type"]["classifier"]["label2id"]) == set(labels)


def test_a_tasks_routes_come_and_go_with_its_models(own_task, client, post):
    def statuses():
        asked = [post("/api/v1/predict/tone", text=ONE), post("/hf/tone", inputs=ONE), client.get("/tei/tone/health")]
        return {response.status_code for response in asked}, b"/hf/tone/" in client.get("/api/schema/").content

    assert statuses() == ({404}, False)
    own_task("tone", ("calm", "angry"))
    assert statuses() == ({200}, True)
    assert post("/hf/other").json() == {
        "error": "There is no such task. Choose from: cola, mnli, tone.",
        "code": "unknown_task",
    }
    Checkpoint.objects.filter(task="tone").delete()
    live_models.refresh()
    assert statuses() == ({404}, False)
    own_task("tone", ("kind", "rude"), name="later")
    assert set(post("/api/v1/predict/tone", text=ONE).json()["probabilities"]) == {"kind", "rude"}


def test_one_of_the_thesiss_tasks_takes_its_own_field_names_or_the_usual_ones(own_task, ask):
    own_task("qnli", ("entailment", "not_entailment"))
    named, usual = {"question": ONE, "sentence": OTHER}, {"text": ONE, "text_pair": OTHER}
    first, second, swapped = ask({"inputs": [named, usual, {"text": OTHER, "text_pair": ONE}]}, "qnli").json()[
        "results"
    ]
    assert first["probabilities"] == pytest.approx(second["probabilities"]) != swapped["probabilities"]
    assert ask(usual, "qnli").json() == ask(named, "qnli").json()
    error = ask({"inputs": [named, named | usual]}, "qnli").json()
    assert (error["code"], error["field"], error["index"]) == ("conflicting_fields", "question", 1)

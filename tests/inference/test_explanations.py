import html
import json
import re
import shlex

import numpy as np
import pytest
import torch
from pytest_django.asserts import assertContains
from transformers import AutoModel

from groundedbert.tasks.own import own_task
from inference import registry
from inference.serving.live import live_models
from tests import tiny

pytestmark = pytest.mark.usefixtures("site")


def test_words_map_back_to_the_text_as_typed(ask):
    body = {"premise": "  the 😀 dog isn’t  here", "hypothesis": "A dog ran."}
    words = ask(body | {"explain": True}, "mnli").json()["explanation"]["words"]
    assert [word["text"] for word in words] == ["the", "dog", "isn’t", "here", "A", "dog", "ran"]
    assert all(body[word["field"]][word["start"] : word["end"]] == word["text"] for word in words)


def test_the_parts_of_the_logits_are_those_of_the_encoder_and_of_the_visual_embedding(ask, encoder_folder, tmp_path):
    """The expected parts come from transformers' own forward pass, and from the head's weights."""
    labels, text, temperature = ("warm", "cold", "mild"), "It rained all night.", 2
    model = tiny.grounded_model(encoder_folder("bert"), own_task("weather", 1, labels))
    model.config = model.config.replace(labels=labels, temperature=temperature)  # The outputs are not in sorted order.
    model.save_pretrained(tmp_path / "grounded")
    registry.add(tmp_path / "grounded", "grounded", None, (), "set-up", str)
    live_models.refresh()
    with torch.no_grad():
        tokens = model.source_tokenizer(text, return_tensors="pt")
        output = AutoModel.from_pretrained(encoder_folder("bert"))(**tokens, output_hidden_states=True)
        embedding = model.grounding([states[0, 0] for states in output.hidden_states])
        for_text, for_embedding = model.head.weight.split([32, 8], dim=1)
        textual = (for_text @ output.pooler_output[0] + model.head.bias) / temperature
        visual = for_embedding @ embedding / temperature
    assert visual.abs().min() > 0.005

    answer = ask({"text": text, "explain": True}, "weather").json()
    expected = torch.stack([textual, visual], dim=1)
    parts = [[answer["explanation"]["logits"][label][part] for part in ("textual", "visual")] for label in labels]
    assert np.array(parts) == pytest.approx(expected.numpy(), abs=1e-4)
    probabilities = (textual + visual).softmax(0)
    assert [answer["probabilities"][label] for label in labels] == pytest.approx(probabilities.tolist(), abs=1e-4)
    winner, runner_up, _ = expected[probabilities.argsort(descending=True)]
    assert list(answer["explanation"]["margin"].values()) == pytest.approx((winner - runner_up).tolist(), abs=1e-4)


def test_a_model_that_is_not_grounded_has_no_visual_part(ask):
    parts = ask({"sentence": "It rained all night.", "explain": True}).json()["explanation"]["logits"].values()
    assert [(part["textual"] != 0, part["visual"]) for part in parts] == [(True, 0), (True, 0)]


def test_only_a_small_batch_is_explained(ask):
    statuses = [ask({"inputs": [{"sentence": "It rained."}] * n, "explain": True}).status_code for n in (16, 17)]
    assert statuses == [200, 400]


def test_the_link_and_the_curl_call_ask_the_same_question(client, ask):
    text = 'The dog\'s "$(bone)" & the `cat` ran'
    page = client.post("/result/", {"sentence": text}).content.decode()
    link, curl = (
        html.unescape(re.search(pattern, page, re.S)[1]) for pattern in ('id="share" href="(.*?)"', 'id="curl">(.*?)<')
    )
    assert client.get(link).context["form"].texts == [text]
    body = json.loads(shlex.split(curl)[-1])
    assert body["sentence"] == text
    assert "explanation" in ask(body).json()


def test_a_paragraph_is_judged_sentence_by_sentence_in_place(client):
    text = "It rained all night. Rained it night all.\nDer Hund läuft schnell. Nobody knew the answer."
    response = client.post("/result/", {"sentence": text})
    assertContains(response, "1 of 4 sentences looks unacceptable. 1 could not be judged.")
    assertContains(response, 'It rained all night. <mark class="fault">Rained it night all.</mark>\n')
    assertContains(response, "Not judged. The sentence does not look like English")
    assertContains(client.post("/result/", {"sentence": "It rained. " * 257}), "limit is 256", status_code=400)


def test_a_text_with_an_unjudged_sentence_is_not_shown_as_acceptable(client):
    response = client.post("/result/", {"sentence": "It rained all night. Der Hund läuft schnell."})
    assertContains(response, "1 of 2 sentences looks acceptable. 1 could not be judged.")
    assertContains(response, 'class="card verdict unsure"')


def test_a_mistake_after_a_list_is_found(client):
    text = "Notes\r\n1. It rained all night.\r\n2. Nobody knew the answer.\r\nRained it night all."
    assertContains(client.post("/result/", {"sentence": text}), '<mark class="fault">Rained it night all.</mark>')


def test_models_are_compared_on_each_sentence_of_a_paragraph(client, second):
    response = client.post("/result/", {"sentence": "It rained all night. Rained it night all.", "compare": "1"})
    assertContains(response, "1 of 2 sentences looks unacceptable.", count=2)
    assertContains(response, 'value="Rained it night all.">Why?', count=2)


def test_offered_models_are_compared_side_by_side(client, second):
    response = client.post("/result/", {"sentence": "It rained all night.", "compare": "1"})
    assert [column["model"].name for column in response.context["comparison"]] == ["tiny-cola", "second"]
    assertContains(response, "This sentence is acceptable English.", count=2)

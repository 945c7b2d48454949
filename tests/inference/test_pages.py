import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pytest_django.asserts import assertContains, assertNotContains, assertRedirects

from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.tasks.builtin import COLA
from inference.verdicts.pages.verdict import Verdict


def test_the_result_has_the_verdict_the_model_and_the_form_again(site, client):
    response = client.post("/result/", {"task": "cola", "sentence": "Rained it night all."})
    assertContains(response, "<h1>This sentence is not acceptable English.</h1>")
    assertContains(response, "tiny-cola (not grounded)")
    assertContains(response, "Rained it night all.</textarea>")
    assertContains(response, "<progress", count=2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("  ", "is empty"),
        ("a\0b", "NUL"),
        ("Der Hund läuft schnell.", "not look like English"),
        ("dog " * 99, "101 tokens"),
    ],
)
def test_bad_input_gets_a_form_error_and_keeps_the_text(site, client, text, cause):
    response = client.post("/result/", {"task": "cola", "sentence": text})
    assertContains(response, cause, status_code=400)
    assertContains(response, f"{text}</textarea>", status_code=400)
    assert (b'name="truncate"' in response.content) == ("tokens" in cause)


def test_a_cut_input_says_so(site, client):
    response = client.post(
        "/result/", {"task": "mnli", "premise": "dog " * 99, "hypothesis": "A dog.", "truncate": "on"}
    )
    assertContains(response, "The end of the premise was cut")


def test_typed_markup_stays_text(site, client):
    response = client.post("/result/", {"task": "cola", "sentence": "The </textarea><script>dog</script> ran."})
    assertNotContains(response, "<script>")
    assertContains(response, "</textarea>", count=1)
    # Which words are highlighted depends on the processor's rounding, so the marks are taken out.
    shown = re.sub("</?mark[^>]*>", "", response.content.decode())
    assert "<dd>The &lt;/textarea&gt;&lt;script&gt;dog&lt;/script&gt; ran.</dd>" in shown
    assert "The &lt;/textarea&gt;&lt;script&gt;dog&lt;/script&gt; ran.</textarea>" in shown


def test_visitors_pick_among_offered_models(client, second):
    assertContains(client.get("/"), '<option value="second">')
    response = client.post("/result/", {"task": "cola", "sentence": "It rained.", "model": "second"})
    assertContains(response, '<strong id="model-name">second')
    assertContains(response, '<option value="second" selected>')


@pytest.mark.parametrize(
    ("path", "question", "default"),
    [
        ("/result/", {"sentence": "It rained."}, "tiny-cola"),
        ("/result/", {"sentence": "It rained. It rained."}, "tiny-cola"),
        ("/zero-shot/", {"text": "A dog ran.", "candidate_labels": "dog, cat"}, "tiny-mnli"),
    ],
)
def test_a_model_that_is_no_longer_offered_gives_way_to_the_default(site, client, path, question, default):
    response = client.post(path, question | {"model": "withdrawn"})
    assertContains(response, f'<strong id="model-name">{default}')
    assertContains(response, "no longer offered")
    assertNotContains(client.post(path, question | {"model": default}), "no longer offered")


def test_the_result_page_with_no_input_leads_home(site, client):
    assertRedirects(client.get("/result/"), "/")


@pytest.mark.parametrize("path", ["/result/", "/admin/login/"])
def test_a_visitor_cannot_send_a_large_body(site, client, path):
    response = client.post(path, {"file": SimpleUploadedFile("a", bytes(5 * 2**20))})
    assertContains(response, "larger than the limit of 4 MB", status_code=413)


@pytest.mark.parametrize(("chance", "hedge"), [(0.999, ""), (0.7, "probably "), (0.55, "possibly ")])
def test_a_verdict_is_hedged_when_the_model_is_unsure(chance, hedge):
    verdict = Verdict.of(COLA, Prediction("acceptable", {"acceptable": chance, "unacceptable": 1 - chance}))
    assert verdict.headline == f"This sentence is {hedge}acceptable English."
    assert verdict.unsure == (chance < 0.6)
    assert verdict.bars[0].percent != "100%"

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from groundedbert import GroundedBERT
from groundedbert.kinds.classifier.label_order import probe_set
from groundedbert.tasks.builtin import TASKS
from tests.end_to_end.site import wait_for


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_shipped_models_are_right_and_answer_as_in_float32_however_they_are_batched(site, task):
    examples = probe_set(task)
    bodies = [dict(zip(task.field_names, example.texts, strict=True)) for example in examples]
    batch = site.ask(task.name, inputs=bodies)["results"]
    with ThreadPoolExecutor(16) as pool:
        concurrent = list(pool.map(lambda body: site.ask(task.name, **body), bodies))
    exact = GroundedBERT.from_pretrained(f"{task.name}-small").predictor().predict_many(e.texts for e in examples)
    for in_batch, alone, reference in zip(batch, concurrent, exact, strict=True):
        assert in_batch["label"] == alone["label"] == reference.label
        assert in_batch["probabilities"] == pytest.approx(reference.probabilities, abs=0.03)
    assert sum(a["label"] == task.label_names[e.label] for a, e in zip(batch, examples, strict=True)) >= 0.9 * len(
        examples
    )


def test_typing_habits_do_not_change_a_verdict(site):
    typed = ['She said that it\'s "fine".', "she said that it’s “fine”"]
    first, second = site.ask("cola", inputs=[{"sentence": text} for text in typed])["results"]
    assert first == second


def test_an_unrelated_pair_is_neutral(site):
    assert (
        site.ask("mnli", premise="A man is playing a guitar.", hypothesis="The stock market fell.")["label"]
        == "neutral"
    )


PARAGRAPH = [
    "The ferry leaves the harbour at seven.",
    "Passengers may bring up to two bags.",
    "A small shop on the upper deck sells tea.",
    "Dogs must stay on a lead.",
]


@pytest.mark.parametrize(
    ("premise", "hypothesis", "label"),
    [
        *((" ".join(PARAGRAPH), sentence, "entailment") for sentence in PARAGRAPH),
        (" ".join(PARAGRAPH), "You can buy a drink on board.", "entailment"),
        (" ".join(PARAGRAPH), "The ferry leaves the harbour at nine.", "contradiction"),
        (" ".join(PARAGRAPH), "The captain was born in Norway.", "neutral"),
        ("All the judges smiled.", "Some judges smiled.", "entailment"),
        ("The orchard has 48 trees.", "The orchard has more than 30 trees.", "entailment"),
        ("Ingrid lives in Porto. Marcus lives in Leeds.", "Ingrid lives in Leeds.", "contradiction"),
    ],
)
def test_paragraphs_quantifiers_numbers_and_names_get_the_right_verdict(site, premise, hypothesis, label):
    assert site.ask("mnli", premise=premise, hypothesis=hypothesis)["label"] == label


def test_a_typed_separator_is_not_the_real_one():
    ids = GroundedBERT.from_pretrained("mnli-small").tokenizer.encode(("a [SEP] b [CLS] [MASK]", "c")).ids
    assert [token for token in ids if token in (0, 1, 2, 128000)] == [1, 2, 2]


def test_a_chunked_body_is_read_and_an_oversized_one_is_refused(site):
    assert site.call("/api/v1/predict/cola", iter([b'{"sentence": ', b'"It rained."}']))[0] == 200
    large = json.dumps({"sentence": "a" * 5 * 2**20}).encode()
    for body in (large, iter([large])):
        assert site.call("/api/v1/predict/cola", body)[1]["code"] == "body_too_large"


def test_users_text_is_neither_logged_nor_stored(site):
    site.call("/api/v1/predict/cola?q=zebrafish", {"sentence": "The zebrafish swam."}, {"Referer": "/?zebrafish"})
    site.call("/api/v1/predict/cola", b'{"sentence": zebrafish')
    with socket.create_connection(("127.0.0.1", site.connect().port)) as connection:
        connection.sendall(b"GET /?q=a zebrafish swam HTTP/1.1\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    site.call("/api/v1/predict/cola/zebrafish")
    site.call("/api/v1/predict/cola", {}, {"Host": "zebrafish.example"})
    for method, path in [("GET", "/admin/zebrafish/"), ("ZEBRAFISH", "/"), ("POST", "/static/zebrafish")]:
        with closing(site.connect()) as connection:
            connection.request(method, path)
            connection.getresponse()
    site.call("/healthz", headers={"X-Request-ID": "the-end"})
    wait_for(lambda: '[the-end] "GET /healthz" 200' in site.server.log.read_text())
    for file in [site.server.log, *site.home.glob("db.sqlite3*")]:
        assert b"zebrafish" not in file.read_bytes().lower()
    assert (site.home / "secret_key").stat().st_mode & 0o077 == 0

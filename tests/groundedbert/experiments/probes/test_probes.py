import random
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from groundedbert.data.datasets.lexical import SensePair, read_categories, read_concreteness, read_wic
from groundedbert.errors import DataError
from groundedbert.experiments.probes import questions
from groundedbert.experiments.probes.findings import measure
from groundedbert.experiments.probes.representations import CHECKPOINT, PLAIN, Representer
from tests import tiny

WORDS = [f"w{number}" for number in range(400)]


def planted(signal):
    """The plain view is noise, and the checkpoint's also holds `signal(text)`."""

    def views(texts, starts=None):
        noise = np.random.default_rng(0).normal(size=(len(texts), 100))  # Wide, so that overfitting would show.
        return {PLAIN: noise, CHECKPOINT: np.hstack([noise, 16 * np.array([signal(text) for text in texts])])}

    return SimpleNamespace(views=views)


def is_sorted(text):
    return text.split() == sorted(text.split())


ONE_HOT = planted(lambda text: np.eye(4)[int(text[1:]) % 4])
QUESTIONS = {
    "concreteness": lambda: questions.concreteness(
        planted(lambda word: [int(word[1:]) / 400]), {word: int(word[1:]) for word in WORDS}, 1000
    ),
    "homonyms": lambda: questions.homonyms(
        ONE_HOT, [SensePair((f"w{n}", f"w{n + 4 - n % 2}"), (0, 0), n % 2 == 0) for n in range(400)], 1000
    ),
    "categories": lambda: questions.categories(ONE_HOT, {word: str(int(word[1:]) % 4) for word in WORDS}, {}, 1000),
    "word order": lambda: questions.word_order(
        planted(lambda text: [is_sorted(text)]), [f"a b c d {word}" for word in WORDS], 1000
    ),
}


# For each of a question's findings, its value by chance. How far words moved has none for the plain encoder.
CHANCE = {"concreteness": [0, 0, None], "homonyms": [0.5], "categories": [0, 0.25], "word order": [0.5]}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_probe_finds_what_was_planted_and_only_chance_in_noise(name):
    for finding, chance in zip(QUESTIONS[name](), CHANCE[name], strict=True):
        assert finding.estimates[CHECKPOINT].low > (chance or 0) + 0.2, finding.title
        if chance is None:
            assert PLAIN not in finding.estimates
        else:
            assert finding.estimates[PLAIN].value == pytest.approx(chance, abs=0.12), finding.title
            assert finding.gain.low > 0.15, finding.title


def test_an_interval_has_the_width_that_theory_gives_and_a_gain_is_paired():
    coins = np.arange(400) % 2
    finding = measure("Coins", {PLAIN: coins, CHECKPOINT: coins + 0.01})
    assert (finding.estimates[PLAIN].low, finding.estimates[PLAIN].high) == pytest.approx((0.451, 0.549), abs=0.01)
    assert (finding.gain.low, finding.gain.high) == pytest.approx((0.01, 0.01))


@pytest.mark.django_db
def test_the_command_reports_every_question_into_a_page(tmp_path, encoder_folder):
    chance, words = random.Random(0), tiny.WORDS[:60]
    (tmp_path / "ratings.csv").write_text("Word;Conc.M\n" + "".join(f"{w};{1 + len(w) % 4},5\n" for w in words))
    rows = [f"{' '.join(chance.sample(words, 6))}\tmy {word}\t0\t3\t{chance.random() < 0.5}" for word in words]
    (tmp_path / "wic.tsv").write_text("\n".join(["sentence1\tsentence2\tstart1\tstart2\tlabel", *rows]))
    for part in range(3):
        (tmp_path / f"{part}.txt").write_text("\n".join(words[part::3]))
    tiny.grounded_model(encoder_folder("bert")).save_pretrained(model := tmp_path / "mine")
    data = [f"--concreteness={tmp_path / 'ratings.csv'}", f"--wic={tmp_path / 'wic.tsv'}", f"--semcat={tmp_path}"]
    with pytest.raises(CommandError, match="Use --plain"):
        call_command("probe", model, *data)
    call_command("probe", model, *data, f"--plain={encoder_folder('bert')}", f"--page={tmp_path / 'page.md'}")
    page = (tmp_path / "page.md").read_text()
    assert all(f"| {question}" in page for question in ("Concrete words move", "Homonyms", "Categories", "Syntax"))
    assert (tmp_path / "probes-mine.png").read_bytes().startswith(b"\x89PNG")


def test_a_word_in_context_is_the_one_at_its_start(encoder_folder):
    model = tiny.grounded_model(encoder_folder("bert"))
    texts, starts = ["the dog ran", "  the  dog ran.", "the dog ran", "my car"], [4, 7, 8, 0]
    dog, same_dog, ran, _ = Representer(model, None).views(texts, starts)[CHECKPOINT]
    assert np.abs(dog - same_dog).max() < 0.1 < np.abs(dog - ran).mean()


def test_a_word_in_two_categories_is_left_out(tmp_path):
    (tmp_path / "birds.txt").write_text("Crane\r\nowl\r\n\r\nowl")
    (tmp_path / "machines.txt").write_text("crane\nlathe")
    assert read_categories(tmp_path) == {"owl": "birds", "lathe": "machines"}


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_concreteness, "Word,Conc.M\nowl,nan", "line 2: The rating 'nan' is not a number"),
        (read_concreteness, "Word,Conc.M\nowl,5\nTotal,21.5", "line 3: The rating 21.5 is not from 1 to 5"),
        (read_wic, "sentence1,sentence2,start1,start2,label\na,b,0,0,maybe", "line 2: The label 'maybe'"),
        (read_wic, "sentence1,sentence2,start1,start2,label\na,b,0,9,1", "line 2: A word's start lies outside"),
    ],
)
def test_a_faulty_row_is_named(tmp_path, read, text, cause):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        read(tmp_path / "data.csv")

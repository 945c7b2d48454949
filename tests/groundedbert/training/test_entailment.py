import random
import re
from collections import Counter

import pytest

from groundedbert.data.datasets.examples import Example
from groundedbert.data.datasets.unlabelled import read_paragraphs
from groundedbert.errors import DataError
from groundedbert.training.entailment.claims import make_claim
from groundedbert.training.entailment.logic import logical_pair
from groundedbert.training.entailment.premises import PremiseAssembler
from groundedbert.training.entailment.targets import CONTRADICTED, ENTAILED, NEUTRAL

PASSAGE = ["The mill was built in 1840 by Greta Holm.", "Its wheel is on the north side (by the weir)."]
OUTSIDER = "The choir was founded by Piet Vos."
FILLER = [f"Lamp {index} glows." for index in range(50)]


def assembler(most_words=1000):
    return PremiseAssembler(FILLER, [" ".join([*PASSAGE, OUTSIDER])], lambda texts: len(texts[0].split()) <= most_words)


def test_the_evidence_stands_anywhere_among_up_to_twenty_sentences_and_keeps_its_label():
    chance, example, maker = random.Random(0), Example(("Geese fly south.", "Birds travel."), ENTAILED), assembler()
    made = [maker.surround(example, chance) for _ in range(1500)]
    assert {(each.texts[1], each.target) for each in made} == {("Birds travel.", ENTAILED)}
    assert {each.texts[0].count(".") for each in made} == set(range(2, 21))
    assert {each.texts[0].partition("Geese fly south.")[0].count(".") for each in made} >= set(range(15))


def test_no_premise_is_longer_than_the_model_reads():
    made = assembler(most_words=12).extend([Example(("Geese fly.", "Birds fly."), ENTAILED)] * 200, random.Random(0))
    assert max(len(each.texts[0].split()) for each in made if "Lamp" in each.texts[0]) == 12


def test_a_sentence_that_bears_on_the_hypothesis_is_not_used_as_filler():
    maker = PremiseAssembler(["The birds travel far.", "Lamps glow."], [], lambda texts: True)
    example, chance = Example(("Geese fly.", "Birds travel."), NEUTRAL), random.Random(0)
    premises = " ".join(maker.surround(example, chance).texts[0] for _ in range(50))
    assert "Lamps" in premises
    assert "travel" not in premises


def test_claims_get_the_label_that_their_edit_implies():
    chance = random.Random(0)
    labels = {
        claim: target.index(max(target))
        for claim, target in (make_claim(PASSAGE, OUTSIDER, chance) for _ in range(900))
    }
    entailed, neutral, contradicted = range(3)
    assert (
        labels.items()
        >= {
            PASSAGE[0]: entailed,
            "Its wheel is on the north side.": entailed,
            OUTSIDER: neutral,
            "The mill is on the north side (by the weir).": neutral,
            "The mill was not built in 1840 by Greta Holm.": contradicted,
            "The mill was built in 1841 by Greta Holm.": contradicted,
            "The mill was built in 1840 by Piet Vos.": contradicted,
            "Its wheel is on the south side (by the weir).": contradicted,
        }.items()
    )


@pytest.fixture(scope="module")
def logical_pairs():
    chance = random.Random(0)
    return [logical_pair(chance) for _ in range(8000)]


@pytest.mark.parametrize(
    ("pattern", "target"),
    [
        (r"All (?:of )?(?:the )?(.*) Some (?:of the )?\1", ENTAILED),
        (r"Some (\w+s .*) All \1", NEUTRAL),
        (r"No (\w+s .*) Some \1", CONTRADICTED),
        (r"All (\w+s) were (.*) Some \1 were not \2", CONTRADICTED),
        (r"(\D+) \d{3} (\D+) \1 (over|more than|at least) (\d\d?|[a-z-]+) \2", ENTAILED),
        (r"(\D+(?<! than)(?<! over)(?<! least)(?<! most)) (\d+) (\D+) \1 (?!\2 )\d+ \3", CONTRADICTED),
        (r"(\D+) in 18\d\d\. \1 before 19\d\d\.", ENTAILED),
        (r"(\w+) is taller than (\w+)\. \2 is shorter than \1\.", ENTAILED),
        (r"(\w+) (\w+ed) (\w+)\. \3 \2 \1\.", NEUTRAL),
    ],
)
def test_logical_pairs_are_labelled_by_logic(logical_pairs, pattern, target):
    assert {pair.target for pair in logical_pairs if re.fullmatch(pattern, " ".join(pair.texts))} == {target}


def test_logical_pairs_have_all_three_labels(logical_pairs):
    counts = Counter(pair.target for pair in logical_pairs)
    assert min(counts[target] for target in (ENTAILED, NEUTRAL, CONTRADICTED)) > len(logical_pairs) / 6


def test_a_text_files_paragraphs_have_blank_lines_between_them(tmp_path):
    (file := tmp_path / "notes.txt").write_bytes(b"One is\r\nwrapped.\r\n \r\n\r\nTwo.\r\rThree.")
    assert read_paragraphs(file) == ["One is wrapped.", "Two.", "Three."]
    file.write_text("\n \n")
    with pytest.raises(DataError, match=r"notes\.txt"):
        read_paragraphs(file)

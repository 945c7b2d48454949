from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundedbert.errors import InputError
from groundedbert.text.normalize import normalize
from groundedbert.text.tokenizer import Tokenizer
from tests import tiny

FIELDS = ("premise", "hypothesis")


@pytest.fixture(scope="module")
def tokenizers(architecture, tmp_path_factory):
    """Ours, as a server reads it from disk, and the one that it was made from."""
    source, folder = tiny.make_tokenizer(tiny.ARCHITECTURES[architecture]["model_type"]), tmp_path_factory.mktemp("t")
    Tokenizer.from_backend(source.backend_tokenizer, 40, source.pad_token_id, normalize_text=False).save(folder)
    return Tokenizer.load(folder), source


def test_ordinary_text_gets_the_ids_that_transformers_gives(tokenizers):
    ours, source = tokenizers
    expected = source("The dog ran.", "It didn't!", return_token_type_ids=True)
    tokens = ours.encode(("The dog ran.", "It didn't!"))
    assert (tokens.ids, tokens.type_ids) == (expected["input_ids"], expected["token_type_ids"])


def test_a_typed_special_token_is_ordinary_text(tokenizers):
    ours, source = tokenizers
    for token in source.all_special_tokens:
        for text in (token, f"a {token} b", f"a{token}b"):
            assert not set(ours.encode((text,)).ids[1:-1]) & set(source.all_special_ids), text


def test_overlong_text_is_refused_with_its_token_count(tokenizers):
    ours, source = tokenizers
    count = len(source("a " * 60 + "a", "b")["input_ids"])
    with pytest.raises(InputError, match=f"{count} tokens long, and the limit is 40") as refusal:
        ours.encode(("a " * 60 + "a", "b"), fields=FIELDS)
    assert refusal.value.field == "premise"


def test_truncation_cuts_the_premise_and_never_the_hypothesis(tokenizers):
    ours, source = tokenizers
    pair = ("a b " * 40, "c d " * 5)
    tokens = ours.encode(pair, truncate=True)
    assert tokens.truncated
    assert tokens.ids == source(*pair, truncation="only_first", max_length=40)["input_ids"]
    assert not ours.encode(("a", "b"), truncate=True).truncated
    with pytest.raises(InputError, match="never cut") as refusal:
        ours.encode(("a", "b " * 60), truncate=True, fields=FIELDS)
    assert refusal.value.field == "hypothesis"


@pytest.mark.parametrize("words", [(3,), (60,), (3, 3), (60, 3), (3, 60), (10, 30), (90, 60)])
def test_an_example_is_made_to_fit_by_cutting_its_longer_text(tokenizers, words):
    ours, source = tokenizers
    texts = tuple(" ".join([word] * count) for word, count in zip(("the", "dog"), words, strict=False))
    assert ours.encode_to_fit(texts).ids == source(*texts, truncation="longest_first", max_length=40)["input_ids"]


@pytest.mark.parametrize("typed", ["it’s “fine”", ' It\'s  "fine". ', 'It\'s\n"fine"', '\ufeffit\'s\u00a0"fine".'])
def test_ways_of_typing_a_sentence_become_one(typed):
    assert normalize(typed) == 'It\'s "fine"'


@given(st.from_regex(r"[a-z][A-Za-z ,'?.]{0,30}", fullmatch=True))
def test_the_first_capital_and_the_full_stop_never_matter(text):
    assert normalize(text) == normalize(f"{text[0].upper()}{text[1:]}.")


@given(st.lists(st.lists(st.text() | st.sampled_from(["a [SEP] b", "</s> c.", "x " * 90]), min_size=2, max_size=2)))
@pytest.mark.parametrize("fields", [1, 2])
def test_encoding_together_gives_what_encoding_alone_does(tokenizers, fields, pairs):
    tokenizer = replace(tokenizers[0], normalize_text=True)
    inputs = [("The dog ran.",) * fields, *(tuple(pair[:fields]) for pair in pairs)]
    together = tokenizer.encode_short(inputs)
    assert inputs[0] in together
    assert together == {texts: tokenizer.encode(texts) for texts in together}


@pytest.mark.parametrize(
    ("copied", "read"),
    [
        ("The coun-\ncil passed the mo-\r\n  tion", "The council passed the motion"),
        ("An of\u00ad\nfice, a dif-\nﬁculty", "An office, a difficulty"),
        ("A well-\nknown anti-\nRoman mid-\n1990s play", "A well-known anti-Roman mid-1990s play"),
        ("Tea -\nnot coffee, pre- and post-war", "Tea - not coffee, pre- and post-war"),
    ],
)
def test_a_word_that_is_broken_at_a_line_end_is_joined(copied, read):
    assert normalize(copied) == read

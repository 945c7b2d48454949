import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groundedbert.export.tokenizer import text_normalizer
from groundedbert.text.normalize import TYPOGRAPHY, normalize

NORMALIZER = text_normalizer()
CHARACTERS = [*'ab Zé..ß\n\t"(_1²…ﬁα\u0301\x1c\x85\xa0\U0001d41a😀', *map(chr, TYPOGRAPHY)]


@settings(max_examples=300)
@given(st.text(CHARACTERS, max_size=8))
def test_the_stored_rules_normalise_as_the_library_does(text):
    assert NORMALIZER.normalize_str(text) == normalize(text)


@pytest.mark.parametrize("text", ["the govern-\nment", "anti- \r\n Soviet", "a B-\n52", "ex\u00ad\nample", "1-\n2"])
def test_words_broken_at_a_line_end_are_rejoined_alike(text):
    assert NORMALIZER.normalize_str(text) == normalize(text)

from hypothesis import given
from hypothesis import strategies as st

from groundedbert.text.paragraphs import split_sentences


def test_abbreviations_do_not_end_a_sentence():
    pieces = split_sentences("Dr. Ng left the café.  Did she?\r\n\r\nYes")
    assert [text for text, is_sentence in pieces if is_sentence] == ["Dr. Ng left the café.", "Did she?", "Yes"]


@given(st.text('Ab é猫😀.?!" \r\n1'))
def test_the_pieces_add_up_to_the_text(text):
    assert "".join(piece for piece, _ in split_sentences(text)) == text

from hypothesis import given
from hypothesis import strategies as st

from groundedbert.text.words import tokenized_words
from tests import tiny


def test_words_are_as_typed_and_point_at_their_own_tokens(encoder_folder, architecture):
    tokenizer, text = tiny.grounded_model(encoder_folder(architecture)).tokenizer, "  the  “zebra” isn’t here."
    ids, words = tokenizer.encode((text,)).ids, tokenized_words(tokenizer, text)
    assert [(word.text, word.start) for word in words] == [("the", 2), ("zebra", 8), ("isn’t", 15), ("here", 21)]
    spelled = [tokenizer.backend.decode([ids[place] for place in word.places]) for word in words]
    assert [each.replace(" ", "").lower() for each in spelled] == ["the", "zebra", "isn't", "here"]


def test_any_texts_words_lie_between_the_special_tokens(encoder_folder, architecture):
    tokenizer = tiny.grounded_model(encoder_folder(architecture)).tokenizer

    @given(st.text(max_size=150))
    def check(text):
        places = [place for word in tokenized_words(tokenizer, text) for place in word.places]
        assert all(0 < place < len(tokenizer.encode((text,), truncate=True)) - 1 for place in places)

    check()

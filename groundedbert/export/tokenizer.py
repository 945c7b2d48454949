"""A checkpoint's tokenizer, saved so that it takes raw text as GroundedBERT does."""

import json
from pathlib import Path

import tokenizers
from tokenizers import Regex, normalizers
from tokenizers.normalizers import Normalizer, Replace

from groundedbert.text.normalize import TYPOGRAPHY
from groundedbert.text.tokenizer import Tokenizer

_LINE_BREAK = r"[ \t]*(?:\r\n?|\n)[ \t]*"
# A replacement cannot change case, so each first letter needs a rule. These are the Latin and Greek ones.
_SMALL_LETTERS = [letter for letter in map(chr, range(0x3CF)) if letter.upper() != letter and letter.isalpha()]


def text_normalizer() -> Normalizer:
    """`text.normalize.normalize`, in the rules that the tokenizers library can store.

    Those rules cannot consult a dictionary. A hyphen at a line's end is therefore always dropped before a small letter,
    although `normalize` keeps it between two words, as in "well-known".
    """
    return normalizers.Sequence(
        [
            Replace(Regex(rf"(?<=\p{{L}})[-\u2010]{_LINE_BREAK}(?=\p{{Ll}})"), ""),
            Replace(Regex(rf"(?<=\p{{L}}[-\u2010\u00ad]){_LINE_BREAK}(?=[\p{{L}}\p{{N}}])"), ""),
            *(Replace(chr(code), plain) for code, plain in TYPOGRAPHY.items()),
            normalizers.NFKC(),
            Replace(Regex(r"[\s\x1c-\x1f]+"), " "),
            normalizers.Strip(),
            Replace(Regex(r"(?<=[^. ])[. ]+\z"), ""),
            # \K leaves what comes before it out of the part that is replaced.
            *(Replace(Regex(rf"\A[^\p{{L}}\p{{N}}_]*\K{letter}"), letter.upper()) for letter in _SMALL_LETTERS),
        ]
    )


def save_tokenizer(tokenizer: Tokenizer, input_names: list[str], folder: Path) -> None:
    backend = tokenizers.Tokenizer.from_str(tokenizer.backend.to_str())
    if tokenizer.normalize_text:
        backend.normalizer = normalizers.Sequence([text_normalizer(), *filter(None, [backend.normalizer])])
    pad_token = backend.id_to_token(tokenizer.pad_id)
    backend.enable_padding(pad_id=tokenizer.pad_id, pad_token=pad_token)
    backend.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {
        # A family's own class, such as BertTokenizer, would build its usual normalizer and drop the saved one.
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": input_names,
        "model_max_length": tokenizer.max_length,
        "pad_token": pad_token,
        "split_special_tokens": True,  # A user who types "[SEP]" gets ordinary tokens.
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")

"""A paragraph, judged sentence by sentence."""

from dataclasses import dataclass

from groundedbert.errors import EngineError, InputError
from groundedbert.text.checks import check_text
from groundedbert.text.paragraphs import split_sentences
from inference.live import LiveModel
from inference.pages.verdict import Verdict

MAX_SENTENCES = 256


@dataclass(frozen=True)
class Passage:
    """A sentence with its verdict or its error, or what stands between two."""

    text: str
    verdict: Verdict | None = None
    error: str | None = None


def judge_paragraph(model: LiveModel, text: str, truncate: bool) -> list[Passage] | None:
    """None if the text is a single sentence."""
    task = model.predictor.task
    pieces = split_sentences(check_text(text, task.fields[0].name))
    places = [index for index, (_, is_sentence) in enumerate(pieces) if is_sentence]
    if len(places) < 2:
        return None
    if len(places) > MAX_SENTENCES:
        message = f"The text has {len(places)} sentences, and the limit is {MAX_SENTENCES}. Score it as a file."
        raise InputError(message, "batch_size", task.fields[0].name)
    passages, encoded = [Passage(piece) for piece, _ in pieces], {}
    attempts = model.predictor.encode_each([[passages[place].text] for place in places], truncate)
    for place, attempt in zip(places, attempts, strict=True):
        if isinstance(attempt, InputError):
            passages[place] = Passage(passages[place].text, error=str(attempt))
        else:
            encoded[place] = attempt
    for place, prediction in zip(encoded, model.batcher.judge_each(list(encoded.values())), strict=True):
        text = passages[place].text
        passages[place] = (
            Passage(text, Verdict.of(task, prediction)) if prediction else Passage(text, error=str(EngineError()))
        )
    return passages

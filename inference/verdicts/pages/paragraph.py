"""A paragraph, judged sentence by sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

from groundedbert.errors import EngineError, InputError
from groundedbert.tasks.builtin import COLA
from groundedbert.text.checks import check_text
from groundedbert.text.paragraphs import split_sentences
from inference.serving.model import LiveModel
from inference.verdicts.pages.verdict import Verdict

MAX_SENTENCES = 256
_FINE, _FAULTY = COLA.label_names


@dataclass(frozen=True)
class Passage:
    """A sentence with its verdict or its error, or else the spacing between two sentences."""

    text: str
    verdict: Verdict | None = None
    error: str | None = None


@dataclass(frozen=True)
class Paragraph:
    passages: Sequence[Passage]

    @property
    def sentences(self) -> list[Passage]:
        return [passage for passage in self.passages if passage.verdict or passage.error]

    @property
    def judged(self) -> list[Passage]:
        return [passage for passage in self.passages if passage.verdict]

    @property
    def faulty(self) -> list[Passage]:
        return [passage for passage in self.passages if passage.verdict and passage.verdict.label == _FAULTY]

    @property
    def tone(self) -> str:
        """The CSS class of the result. A text is not shown as acceptable if a sentence could not be judged."""
        if self.faulty:
            return _FAULTY
        return _FINE if len(self.judged) == len(self.sentences) else "unsure"

    @property
    def headline(self) -> str:
        total, judged = len(self.sentences), len(self.judged)
        if not judged:
            return "No sentence could be judged."
        count, label = (len(self.faulty), _FAULTY) if self.faulty else (judged, _FINE)
        rest = f" {total - judged} could not be judged." if judged < total else ""
        return f"{count} of {total} sentences {'looks' if count == 1 else 'look'} {label}.{rest}"


def judge_paragraph(model: LiveModel, text: str, truncate: bool) -> Paragraph | None:
    """None if the text is a single sentence, or if the model's task reads a text whole."""
    task = model.pipeline.task
    if task != COLA:
        return None
    pieces = split_sentences(check_text(text, task.fields[0].name))
    places = [index for index, (_, is_sentence) in enumerate(pieces) if is_sentence]
    if len(places) < 2:
        return None
    if len(places) > MAX_SENTENCES:
        message = f"The text has {len(places)} sentences, and the limit is {MAX_SENTENCES}. Score it as a file."
        raise InputError(message, "batch_size", task.fields[0].name)
    passages, encoded = [Passage(piece) for piece, _ in pieces], {}
    attempts = model.pipeline.encode_each([[passages[place].text] for place in places], truncate)
    for place, attempt in zip(places, attempts, strict=True):
        if isinstance(attempt, InputError):
            passages[place] = Passage(passages[place].text, error=str(attempt))
        else:
            encoded[place] = attempt
    for place, prediction in zip(encoded, model.pipeline.judge_each(list(encoded.values())), strict=True):
        text = passages[place].text
        passages[place] = (
            Passage(text, Verdict.of(task, prediction)) if prediction else Passage(text, error=str(EngineError()))
        )
    return Paragraph(passages)

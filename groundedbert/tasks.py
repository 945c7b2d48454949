"""Each task, declared once. Forms, the API, file readers and pages derive from these."""

from collections.abc import Iterable
from dataclasses import dataclass

Texts = tuple[str, ...]
"""One input: a text for each of its task's fields."""


@dataclass(frozen=True)
class Field:
    name: str
    aliases: tuple[str, ...]
    hint: str


@dataclass(frozen=True)
class Label:
    name: str
    aliases: tuple[str, ...]
    claim: str
    """The verdict in plain words; `{}` is where a hedge goes."""


@dataclass(frozen=True)
class Task:
    name: str
    title: str
    question: str
    fields: tuple[Field, ...]
    labels: tuple[Label, ...]
    metric: str
    examples: tuple[Texts, ...]
    unrelated_label: str | None = None
    """The right answer for two texts that have nothing to do with each other."""

    @property
    def field_names(self) -> tuple[str, ...]:
        return tuple(field.name for field in self.fields)

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    def find_label(self, spelling: str) -> str | None:
        key = name_key(spelling)
        return next((label.name for label in self.labels if key in map(name_key, (label.name, *label.aliases))), None)

    def label_order(self, spellings: Iterable[str]) -> tuple[str, ...] | None:
        """Our names for `spellings`, if they name each of this task's labels exactly once."""
        names = tuple(self.find_label(spelling) or "" for spelling in spellings)
        return names if sorted(names) == sorted(self.label_names) else None


def name_key(name: str) -> str:
    """A column or label name without the case and spacing that vary from file to file."""
    return "".join(name.casefold().replace("_", " ").replace("-", " ").split())


COLA = Task(
    name="cola",
    title="Acceptability",
    question="Is this sentence acceptable English?",
    fields=(Field("sentence", ("text",), "An English sentence, or a paragraph"),),
    labels=(
        Label("acceptable", ("grammatical", "correct", "valid"), "This sentence is {}acceptable English."),
        Label(
            "unacceptable",
            ("not_acceptable", "ungrammatical", "incorrect", "invalid"),
            "This sentence is {}not acceptable English.",
        ),
    ),
    metric="mcc",
    examples=(
        ("The children were playing in the garden.",),
        ("She go to school every days.",),
        ("Who did you say that called?",),
    ),
)

MNLI = Task(
    name="mnli",
    title="Entailment",
    question="Does the premise entail the hypothesis?",
    fields=(
        Field("premise", ("sentence1",), "What is known to be true"),
        Field("hypothesis", ("sentence2",), "The claim to check against it"),
    ),
    labels=(
        Label("entailment", ("entails", "entailed"), "The hypothesis {}follows from the premise."),
        Label("neutral", (), "The premise {}leaves the hypothesis open."),
        Label("contradiction", ("contradicts", "contradictory"), "The hypothesis {}contradicts the premise."),
    ),
    metric="accuracy",
    examples=(
        ("A girl is riding a horse on the beach.", "A child is outdoors."),
        ("The museum is closed on Mondays.", "The museum is open every day."),
        ("Maria bought a new bicycle.", "She rides it to work."),
    ),
    unrelated_label="neutral",
)

TASKS = {task.name: task for task in (COLA, MNLI)}

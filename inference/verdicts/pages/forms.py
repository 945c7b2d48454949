import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.utils.text import Truncator

from groundedbert.errors import InputError
from groundedbert.kinds.classifier import zero_shot
from groundedbert.kinds.classifier.verdicts import Prediction
from groundedbert.tasks.builtin import MNLI, TASKS
from groundedbert.tasks.task import Task
from groundedbert.text.lists import split_commas
from inference.serving.loaded import LoadedModels
from inference.serving.model import LiveModel
from inference.web.errors import MODEL_ERRORS


class TypedText(forms.Field):
    """Passes text on as typed. The predictor checks it, so that the page and the API refuse the same things."""

    def to_python(self, value: Any) -> str:
        return value or ""


def anchor_of(task: Task) -> str:
    """The id of a task's card. A user's task could have the name of another element, so its id gets a prefix."""
    return task.name if task.name in TASKS else f"task.{task.name}"


def _text_area(name: str, hint: str) -> TypedText:
    label = "Second text" if name == "text_pair" else re.sub(r"(?=\d$)", " ", name).capitalize()
    widget = forms.Textarea({"rows": 2, "placeholder": hint, "required": True})
    return TypedText(required=False, label=label, widget=widget)


class QuestionForm(forms.Form):
    """A question for one of a task's offered models."""

    model = TypedText(required=False, widget=forms.Select)
    truncate = forms.BooleanField(required=False)
    refusal: Exception | None = None
    """Why the model gave no answer, if it gave none."""

    def __init__(self, task: Task, loaded: LoadedModels, data: Any, text_fields: dict[str, forms.Field]) -> None:
        super().__init__(data, auto_id=f"{task.name}-%s")
        self.task, self.loaded, self.text_names = task, loaded, list(text_fields)
        self.anchor = anchor_of(task)
        self.fields.update(text_fields)
        self.choices = [(model.name, model.title) for model in loaded.offered(task.name)]
        self.fields["model"].widget.choices = self.choices
        self.fields["truncate"].label = f"Cut the end of the {self.text_fields[0].label.lower()} to fit"

    @property
    def text_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.text_names]

    @property
    def texts(self) -> list[str]:
        return [self.data.get(name, "") for name in self.text_names]

    @property
    def truncates(self) -> bool:
        return bool(self["truncate"].value())

    @property
    def offers_truncation(self) -> bool:
        return self.truncates or self.has_error(self.text_names[0], "too_long")

    @property
    def withdrawn_model(self) -> str | None:
        """The model that a shared link or an open page names, if an admin has since stopped offering it."""
        name = self.data.get("model")
        return name if name and name not in dict(self.choices) else None

    def chosen_model(self) -> LiveModel:
        return self.loaded.choose(self.task.name, self.data.get("model"), or_default=True)

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """Ends the block at a refusal, and puts it among the form's errors."""
        try:
            yield
        except MODEL_ERRORS as error:
            self.refusal, field = error, error.field if isinstance(error, InputError) else None
            field = self.text_names[0] if field == self.task.fields[0].name else field
            self.add_error(field if field in self.text_names else None, forms.ValidationError(str(error), error.code))


class TaskForm(QuestionForm):
    def __init__(self, task: Task, loaded: LoadedModels, data: Any = None) -> None:
        super().__init__(task, loaded, data, {field.name: _text_area(field.name, field.hint) for field in task.fields})

    @property
    def examples(self) -> list[dict[str, str]]:
        return [dict(zip(self.task.field_names, texts, strict=True)) for texts in self.task.examples]

    @property
    def label_list(self) -> str:
        return Truncator(f"{len(self.task.labels)} labels: {', '.join(self.task.label_names)}").chars(160)

    def judge(self, model: LiveModel) -> Prediction:
        return model.pipeline.judge([model.pipeline.encode(self.texts, self.truncates)])[0]


class ZeroShotForm(QuestionForm):
    multi_label = forms.BooleanField(required=False, label="Several labels may apply")

    def __init__(self, loaded: LoadedModels, data: Any = None) -> None:
        labels = forms.TextInput({"placeholder": "sports, politics, cooking", "required": True})
        fields: dict[str, forms.Field] = {
            "text": _text_area("text", "The text to classify"),
            "candidate_labels": TypedText(required=False, label="Labels, separated by commas", widget=labels),
            "hypothesis_template": TypedText(required=False, label="Hypothesis", initial="This text is about {}."),
        }
        super().__init__(MNLI, loaded, data, fields)

    def parameters(self) -> dict[str, Any]:
        """The form's choices, as the API's zero-shot route takes them."""
        _, labels, template = self.texts
        return {
            "candidate_labels": split_commas(labels),
            "hypothesis_template": template or zero_shot.DEFAULT_TEMPLATE,
            "multi_label": bool(self["multi_label"].value()),
            "truncation": self.truncates,
        }

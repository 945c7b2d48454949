from typing import Any

from django import forms

from groundedbert.errors import InputError
from groundedbert.predictor import Prediction
from groundedbert.tasks import Task
from inference.live import Lineup, LiveModel


class TypedText(forms.Field):
    """Passes text on as typed. The predictor checks it, so that the page and the API refuse the same things."""

    def to_python(self, value: Any) -> str:
        return value or ""


class TaskForm(forms.Form):
    """A task's fields, and the choice of model if there is one."""

    model = TypedText(required=False, widget=forms.Select)
    truncate = forms.BooleanField(required=False)

    def __init__(self, task: Task, lineup: Lineup, data: Any = None) -> None:
        super().__init__(data, auto_id=f"{task.name}-%s")
        self.task, self.lineup = task, lineup
        for field in task.fields:
            widget = forms.Textarea({"rows": 2, "placeholder": field.hint, "required": True, "lang": "en"})
            self.fields[field.name] = TypedText(required=False, widget=widget)
        self.choices = [(model.name, model.title) for model in lineup.offered(task)]
        self.fields["model"].widget.choices = self.choices
        self.fields["truncate"].label = f"Cut the end of the {task.fields[0].name} to fit"

    @property
    def text_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.task.field_names]

    @property
    def examples(self) -> list[dict[str, str]]:
        return [dict(zip(self.task.field_names, texts, strict=True)) for texts in self.task.examples]

    @property
    def offers_truncation(self) -> bool:
        return bool(self["truncate"].value()) or self.has_error(self.task.fields[0].name, "too_long")

    def judge(self) -> tuple[LiveModel, Prediction] | None:
        """The verdict, or None with the reason among the form's errors."""
        self.full_clean()
        try:
            model = self.lineup.choose(self.task, self.cleaned_data["model"] or None)
            texts = [self.cleaned_data[name] for name in self.task.field_names]
            return model, model.batcher.judge([model.predictor.encode(texts, self.cleaned_data["truncate"])])[0]
        except InputError as error:
            field = error.field if error.field in self.task.field_names else None
            self.add_error(field, forms.ValidationError(str(error), error.code))
            return None

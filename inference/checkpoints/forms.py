"""The form by which both the admin and the API take a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from groundedbert.checkpoints.config import HUB_ID
from groundedbert.errors import GroundedBERTError
from inference import registry
from inference.jobs import checkpoint_jobs
from inference.jobs.lifecycle import keep_upload
from inference.models import Job
from inference.registry import site_tasks
from inference.web.layout_form import NamesField


class UploadForm(forms.Form):
    name = forms.CharField(max_length=60, help_text="What visitors and API clients will call it.")
    task = forms.CharField(
        required=False,
        widget=forms.TextInput({"list": "tasks", "autocomplete": "off"}),
        help_text="A built-in task such as cola, or a name of your own. A GroundedBERT checkpoint needs none.",
    )
    file = forms.FileField(required=False, help_text="A zip or tar.gz of the model's folder.")
    hub_id = forms.CharField(
        required=False, max_length=200, help_text="Instead of a file: a Hugging Face id, such as owner/model."
    )
    labels = NamesField(
        required=False, help_text="If the model does not name its outputs: their names in order, such as spam,ham."
    )
    pair = forms.BooleanField(
        required=False, label="Reads a pair", help_text="For a new task: the model judges two texts together, not one."
    )

    def clean_hub_id(self) -> str:
        hub_id = self.cleaned_data["hub_id"].removeprefix("https://huggingface.co/").rstrip("/")
        if hub_id and not HUB_ID.fullmatch(hub_id.partition("@")[0]):
            raise forms.ValidationError("A hub id has the form owner/model, or owner/model@revision.")
        return hub_id

    def clean(self) -> None:
        data = self.cleaned_data
        if self.errors:
            return
        if bool(data["file"]) == bool(data["hub_id"]):
            self.add_error("file", "Give either a file or a hub id.")
        with self._blaming("name"):
            registry.check_name(data["name"])
        with self._blaming("task"):
            data["task"] = site_tasks.check_task(data["task"]) if data["task"] else None
        with self._blaming("labels"):
            site_tasks.check_labels(data["labels"], data.get("task"))

    @contextmanager
    def _blaming(self, field: str) -> Iterator[None]:
        try:
            yield
        except GroundedBERTError as error:
            self.add_error(field, str(error))

    def submit(self, who: str, default: bool = False) -> Job:
        data: dict[str, Any] = self.cleaned_data | {"default": default}
        file = data.pop("file")
        return checkpoint_jobs.submit(Job.Kind.CHECK, data.pop("name"), who, upload=file and keep_upload(file), **data)

import hashlib
import json
import uuid
from functools import cached_property
from typing import Any, Self

from django import forms
from django.conf import settings
from django.db.models import Sum
from django.utils import timezone
from django.utils.html import format_html

from groundedbert.errors import InputError
from groundedbert.tasks.builtin import COLA
from inference.jobs.file_jobs import enqueue
from inference.jobs.lifecycle import keep_upload
from inference.models import FileJob
from inference.serving.loaded import LoadedModels
from inference.serving.model import NotReadyError
from inference.storage.locks import exclusive_transaction
from inference.web.layout_form import LayoutForm

_MOST_WAITING = 20
_MOST_WAITING_EACH = 3
_MOST_STORED_BYTES = 2 * 2**30
_OPTIONS = (*LayoutForm.base_fields, "truncate")


class FileForm(LayoutForm):
    task = forms.ChoiceField(
        label="Question",
        widget=forms.RadioSelect,
        error_messages={"invalid_choice": "That question is not offered now. Choose another."},
    )
    file = forms.FileField(max_length=255)
    model = forms.CharField(required=False, widget=forms.Select)
    truncate = forms.BooleanField(required=False, label="Cut overlong texts to fit")

    def __init__(self, loaded: LoadedModels, owner: str, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial={"task": COLA.name}, label_suffix="")
        self.loaded, self.owner = loaded, owner
        self.fields["task"].choices = [  # type: ignore[attr-defined]
            (name, format_html("{} <code>{}</code>", task.question, ", ".join(task.field_names)))
            for name, task in loaded.tasks.items()
        ]
        offered = [(model.name, model.title) for task in loaded.tasks for model in loaded.offered(task)]
        self.fields["model"].widget.choices = [("", "The default"), *offered]

    @classmethod
    def like(cls, job: FileJob, loaded: LoadedModels) -> Self:
        """A form that is filled in with a failed job's choices, for sending its file again."""
        form = cls(loaded, job.owner)
        options = {name: job.arguments.get(name) for name in _OPTIONS}
        typed = {name: ", ".join(value) if isinstance(value, list) else value for name, value in options.items()}
        form.initial = typed | {"task": job.task, "model": job.arguments.get("model")}
        return form

    def clean(self) -> None:
        if self.errors:
            return
        data, waiting = self.cleaned_data, FileJob.unfinished()
        try:
            data["checkpoint"] = self.loaded.choose(data["task"], data["model"] or None).name
        except (InputError, NotReadyError) as error:
            self.add_error("model", str(error))
            return
        if self._first_click():
            return
        if waiting.filter(owner=self.owner).count() >= _MOST_WAITING_EACH:
            raise forms.ValidationError(f"You have {_MOST_WAITING_EACH} files waiting. Let one finish first.", "busy")
        stored = FileJob.objects.aggregate(size=Sum("size", default=0))["size"]
        if waiting.count() >= _MOST_WAITING or stored > _MOST_STORED_BYTES:
            raise forms.ValidationError("The server has too many files for now. Try again later.", "busy")

    def submit(self) -> FileJob:
        with exclusive_transaction(f"files of {self.owner}"):
            return self._first_click() or self._create_job()

    def _create_job(self) -> FileJob:
        data, file = self.cleaned_data, self.cleaned_data["file"]
        options = {name: data[name] for name in (*_OPTIONS, "model")}
        job = FileJob.objects.create(
            owner=self.owner,
            task=data["task"],
            checkpoint=data["checkpoint"],
            file_name=file.name,
            size=file.size,
            arguments=options | {"submission": self._submission, "upload": keep_upload(file)},
            expires=timezone.now() + settings.FILE_LIFETIME,
        )
        enqueue(job)
        return job

    def _first_click(self) -> FileJob | None:
        """The job that this very form has started already, if this is a second click on its button."""
        jobs = FileJob.objects.filter(owner=self.owner, arguments__submission=self._submission)
        return jobs.exclude(status=FileJob.Status.FAILED).exclude(pk__in=FileJob.expired()).first()

    @cached_property
    def _submission(self) -> str:
        """A digest of the form as it was sent. The CSRF token in it differs each time that the page is shown."""
        file, token = self.cleaned_data["file"], self.data.get("csrfmiddlewaretoken") or uuid.uuid4().hex
        choices = [self.cleaned_data[name] for name in (*_OPTIONS, "task", "model")]
        digest = hashlib.sha256(json.dumps([token, file.name, choices]).encode())
        for chunk in file.chunks():
            digest.update(chunk)
        return digest.hexdigest()

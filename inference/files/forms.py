from typing import Any

from django import forms
from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from groundedbert.errors import InputError
from groundedbert.tasks import TASKS
from inference.files.jobs import enqueue
from inference.live import Lineup, NotReadyError
from inference.models import FileJob
from inference.uploads import NamesField
from inference.work import keep_upload

_MOST_WAITING = 20
_MOST_WAITING_EACH = 3
_MOST_STORED_BYTES = 2 * 2**30


class FileForm(forms.Form):
    task = forms.ChoiceField(
        label="Question", choices=[(task.name, task.question) for task in TASKS.values()], widget=forms.RadioSelect
    )
    file = forms.FileField(max_length=255)
    model = forms.CharField(required=False, widget=forms.Select)
    columns = NamesField(required=False, help_text="If they have other names: the text columns, then the gold label's.")
    labels = NamesField(required=False, help_text="If the gold labels are numbers: what 0, 1, … mean.")
    truncate = forms.BooleanField(required=False, label="Cut overlong sentences and premises to fit")

    def __init__(self, lineup: Lineup, owner: str, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, initial={"task": next(iter(TASKS))}, label_suffix="")
        self.lineup, self.owner = lineup, owner
        offered = [(model.name, model.title) for model in lineup.models.values()]
        self.fields["model"].widget.choices = [("", "The default"), *offered]

    def clean(self) -> None:
        if self.errors:
            return
        data, waiting = self.cleaned_data, FileJob.unfinished()
        try:
            data["model"] = self.lineup.choose(TASKS[data["task"]], data["model"] or None).name
        except (InputError, NotReadyError) as error:
            self.add_error("model", str(error))
        if waiting.filter(owner=self.owner).count() >= _MOST_WAITING_EACH:
            raise forms.ValidationError(f"You have {_MOST_WAITING_EACH} files waiting. Let one finish first.", "busy")
        stored = FileJob.objects.aggregate(size=Sum("size", default=0))["size"]
        if waiting.count() >= _MOST_WAITING or stored > _MOST_STORED_BYTES:
            raise forms.ValidationError("The server has too many files for now. Try again later.", "busy")

    @transaction.atomic
    def submit(self) -> FileJob:
        data, file = self.cleaned_data, self.cleaned_data["file"]
        job = FileJob.objects.create(
            owner=self.owner,
            task=data["task"],
            checkpoint=data["model"],
            file_name=file.name,
            size=file.size,
            arguments={key: data[key] for key in ("columns", "labels", "truncate")} | {"upload": keep_upload(file)},
            expires=timezone.now() + settings.FILE_LIFETIME,
        )
        enqueue(job)
        return job

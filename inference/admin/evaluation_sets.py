from pathlib import Path
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from groundedbert.data.examples import read_examples
from groundedbert.data.files import DataFile
from groundedbert.data.sources import Layout
from groundedbert.errors import DataError
from groundedbert.tasks import TASKS
from inference import jobs
from inference.admin.base import PageAdmin, require
from inference.models import Checkpoint, EvaluationSet, Job
from inference.uploads import NamesField

_LARGEST_FILE = 32 * 2**20


class EvaluationSetForm(forms.ModelForm):
    file = forms.FileField(
        help_text=f"GLUE, CSV, TSV, XLSX or JSONL with a label column, up to {_LARGEST_FILE // 2**20} MB."
    )
    labels = NamesField(required=False, help_text="Only if the labels are numbers: what 0, 1, … mean.")

    class Meta:
        model = EvaluationSet
        fields = ["name", "task"]

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        upload, task = self.cleaned_data["file"], TASKS[self.cleaned_data["task"]]
        file = DataFile(Path(upload.temporary_file_path()), upload.name, _LARGEST_FILE)
        try:
            examples = read_examples(file, task, Layout(labels=self.cleaned_data["labels"]))
        except DataError as error:
            raise forms.ValidationError({"file": str(error)}) from error
        self.instance.examples = [[example.texts, task.label_names[example.label]] for example in examples]
        self.instance.size = len(examples)


@admin.register(EvaluationSet)
class EvaluationSetAdmin(PageAdmin):
    form = EvaluationSetForm
    list_display = ["name", "task", "size", "added"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[EvaluationSet]:
        return super().get_queryset(request).defer("examples")

    def response_add(self, request: HttpRequest, obj: EvaluationSet, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("admin:inference_evaluationset_change", obj.pk)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        data = self.viewed_object(request, object_id)
        checkpoints = Checkpoint.objects.filter(task=data.task)
        if request.method == "POST":
            require(self.has_change_permission(request))
            chosen: list[str] = request.POST.getlist("checkpoint")
            for checkpoint in checkpoints.filter(name__in=chosen):
                jobs.submit(Job.Kind.EVALUATE, checkpoint.name, request.user.get_username(), set=data.pk)
            return redirect(request.path)
        runs = Job.objects.filter(kind=Job.Kind.EVALUATE, arguments__set=data.pk).order_by("pk")
        latest = {job.checkpoint: job for job in runs}.values()
        return self.page(
            request,
            "compare",
            f"Compare on {data}",
            data=data,
            checkpoints=checkpoints,
            pending=[job for job in latest if not job.is_finished],
            failed=[job for job in latest if job.status == Job.Status.FAILED],
            evaluations=data.evaluations.select_related("checkpoint"),
            may_change=self.has_change_permission(request),
            may_delete=self.has_delete_permission(request),
        )

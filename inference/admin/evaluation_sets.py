from pathlib import Path
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.files import DataFile
from groundedbert.data.tables.sources import Layout
from groundedbert.errors import DataError
from inference.admin.base import PageAdmin, require
from inference.jobs import checkpoint_jobs
from inference.models import Checkpoint, EvaluationSet, Job
from inference.registry import site_tasks
from inference.web.layout_form import LayoutForm

_LARGEST_FILE = 32 * 2**20


class EvaluationSetForm(LayoutForm, forms.ModelForm):
    file = forms.FileField(
        help_text=f"GLUE, CSV, TSV, XLSX or JSON with a label column, up to {_LARGEST_FILE // 2**20} MB."
    )

    class Meta:
        model = EvaluationSet
        fields = ["name", "task", "file"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.tasks = site_tasks.registered()
        self.fields["task"] = forms.ChoiceField(choices=[(name, name) for name in self.tasks])

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        upload, task = self.cleaned_data["file"], self.tasks[self.cleaned_data["task"]]
        file = DataFile(Path(upload.temporary_file_path()), upload.name, _LARGEST_FILE)
        try:
            examples = read_examples(file, task, Layout.of(self.cleaned_data))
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

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        data = self.viewed_object(request, object_id)
        checkpoints = Checkpoint.objects.filter(task=data.task)
        if request.method == "POST":
            require(self.has_change_permission(request))
            chosen: list[str] = request.POST.getlist("checkpoint")
            for checkpoint in checkpoints.filter(name__in=chosen):
                checkpoint_jobs.submit(Job.Kind.EVALUATE, checkpoint.name, request.user.get_username(), set=data.pk)
            return redirect(request.path)
        runs = Job.objects.filter(kind=Job.Kind.EVALUATE, arguments__set=data.pk).order_by("pk")
        # A deleted checkpoint's jobs are shown only until another takes its name.
        names, last = set(checkpoints.values_list("name", flat=True)), {job.checkpoint: job for job in runs}
        latest = [job for name, job in last.items() if name not in names or Checkpoint.as_named_at(name, job.created)]
        return self.page(
            request,
            "compare",
            f"Compare on {data}",
            data=data,
            task=site_tasks.registered().get(data.task),
            checkpoints=checkpoints,
            pending=[job for job in latest if not job.is_finished],
            failed=[job for job in latest if job.status == Job.Status.FAILED],
            evaluations=data.evaluations.select_related("checkpoint"),
            may_change=self.has_change_permission(request),
            may_delete=self.has_delete_permission(request),
        )

from typing import Any

from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.errors import CheckpointError
from groundedbert.tasks.builtin import ALL_TASKS
from inference import registry
from inference.admin.base import PageAdmin, require
from inference.checkpoints.forms import UploadForm
from inference.jobs import checkpoint_jobs
from inference.models import Checkpoint, Job
from inference.registry import site_tasks
from inference.serving.live import live_models
from inference.storage import checkpoint_files
from inference.verdicts.pages.forms import TaskForm
from inference.verdicts.pages.verdict import Verdict
from inference.web.errors import too_large_message


@admin.register(Checkpoint)
class CheckpointAdmin(PageAdmin):
    list_display = ["name", "task", "is_default", "enabled", "grounding", "added"]

    def grounding(self, checkpoint: Checkpoint) -> str:
        config = _config(checkpoint)
        return "files unreadable" if config is None else "grounded" if config.grounding else "not grounded"

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        tasks = Checkpoint.objects.order_by("task").values_list("task", flat=True).distinct()
        previous = filter(None, map(Checkpoint.previous_default, tasks)) if self.has_change_permission(request) else ()
        return super().changelist_view(request, {"title": "Checkpoints", "roll_backs": list(previous)})

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        require(self.has_add_permission(request))
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if form.is_valid():
            return _watch(form.submit(request.user.get_username()))
        limit = settings.MAX_UPLOAD_BYTES
        tasks = [task for task in (ALL_TASKS | site_tasks.registered()).values() if task.labels]
        context = {"form": form, "tasks": tasks, "limit": limit, "too_large": too_large_message(limit)}
        return self.page(request, "upload", "Add a checkpoint", **context)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        checkpoint = self.viewed_object(request, object_id)
        if "change" in request.POST:
            require(self.has_change_permission(request))
            return self._change(request, checkpoint)
        config, is_dispensable = _config(checkpoint), site_tasks.is_dispensable(checkpoint)
        return self.page(
            request,
            "detail",
            checkpoint.name,
            checkpoint=checkpoint,
            config=config,
            kind=site_tasks.kind_for(checkpoint.task),
            default=Checkpoint.default_for(checkpoint.task),
            previous=Checkpoint.previous_default(checkpoint.task),
            changes=checkpoint.history()[:20],
            may_change=self.has_change_permission(request),
            is_dispensable=is_dispensable,
            may_delete=self.has_delete_permission(request) and checkpoint.stored_as and is_dispensable,
            **_trial(request, checkpoint),
        )

    def _change(self, request: HttpRequest, checkpoint: Checkpoint) -> HttpResponse:
        name, who = checkpoint.name, request.user.get_username()
        match request.POST["change"]:
            case "default":
                return _watch(checkpoint_jobs.submit(Job.Kind.SWITCH, name, who, keep_previous="keep" in request.POST))
            case "enable":
                return _watch(checkpoint_jobs.submit(Job.Kind.ENABLE, name, who))
            case "disable":
                try:
                    self.message_user(request, f"{registry.disable(name, who)} is withdrawn.")
                except CheckpointError as error:
                    self.message_user(request, str(error), messages.ERROR)
        return redirect(request.path)

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().delete_view(request, *args, **kwargs)
        except CheckpointError as error:
            return self._refuse_deletion(request, error)

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse | None:
        """The only action is deleting, of all the selected checkpoints or none."""
        try:
            with transaction.atomic():
                return super().response_action(request, *args, **kwargs)
        except CheckpointError as error:
            return self._refuse_deletion(request, error)

    def _refuse_deletion(self, request: HttpRequest, error: CheckpointError) -> HttpResponse:
        self.message_user(request, f"Nothing was deleted. {error}", messages.ERROR)
        return redirect("admin:inference_checkpoint_changelist" if self.has_view_permission(request) else "admin:index")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Refuses before the user is asked to confirm."""
        for checkpoint in objs:
            registry.check_removable(checkpoint, along_with=[other.name for other in objs])
        return super().get_deleted_objects(objs, request)

    def delete_model(self, request: HttpRequest, obj: Checkpoint) -> None:
        registry.remove(obj.name, request.user.get_username())

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Checkpoint]) -> None:
        for checkpoint in queryset.order_by("is_default"):  # A default can only go last.
            self.delete_model(request, checkpoint)


def _trial(request: HttpRequest, checkpoint: Checkpoint) -> dict[str, Any]:
    """For a classifier that is loaded: the form to try it with, and its verdict once that form is sent."""
    loaded = live_models.loaded
    model = loaded.models.get(checkpoint.name)
    if model is None or not model.config.labels:
        return {}
    sent = {**request.POST.dict(), "model": model.name} if request.method == "POST" else None
    form, verdict = TaskForm(model.config.require_task(), loaded, sent), None
    if sent:
        with form.showing_refusals():
            verdict = Verdict.of(form.task, form.judge(model))
    return {"form": form, "verdict": verdict}


def _config(checkpoint: Checkpoint) -> CheckpointConfig | None:
    try:
        return checkpoint_files.read_config(checkpoint)
    except CheckpointError:
        return None


def _watch(job: Job) -> HttpResponse:
    return redirect(reverse("admin:inference_job_change", args=[job.pk], query={"watch": "1"}))

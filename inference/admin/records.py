from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from inference.admin.base import RecordAdmin, may_view
from inference.jobs import checkpoint_jobs
from inference.models import Change, Checkpoint, Job
from inference.serving.live import live_models


@admin.register(Change)
class ChangeAdmin(RecordAdmin):
    list_display = ["when", "who", "checkpoint", "what"]
    list_display_links = None
    search_fields = ["who", "checkpoint"]


@admin.register(Job)
class JobAdmin(RecordAdmin):
    list_display = ["__str__", "status", "outcome", "who", "created"]
    list_filter = ["kind", "status"]

    @admin.display(description="message")
    def outcome(self, job: Job) -> str:
        return checkpoint_jobs.outcome(job)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        job = self.viewed_object(request, object_id)
        checkpoint = checkpoint_jobs.subject(job)
        loading = checkpoint is not None and not live_models.loaded.reflects(checkpoint)
        if checkpoint and not loading and "watch" in request.GET and may_view(request, Checkpoint):
            self.message_user(request, f"Done: {self.outcome(job)}")
            return redirect("admin:inference_checkpoint_change", checkpoint.pk)
        return self.page(
            request, "status", str(job), job=job, outcome=self.outcome(job), checkpoint=checkpoint, loading=loading
        )

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse


class PageAdmin(admin.ModelAdmin):
    """An admin with pages of its own in place of the edit form."""

    def page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= {**self.admin_site.each_context(request), "title": title, "opts": self.opts}
        return TemplateResponse(request, f"admin/inference/{self.opts.model_name}/{template}.html", context)

    def viewed_object(self, request: HttpRequest, object_id: str) -> Any:
        require(self.has_view_permission(request))
        found = self.get_object(request, object_id)
        if found is None:
            raise Http404
        return found


class RecordAdmin(PageAdmin):
    """Read-only, for whoever may see or add checkpoints."""

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return any(request.user.has_perm(f"inference.{verb}_checkpoint") for verb in ("view", "add", "change"))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


def require(permitted: bool) -> None:
    if not permitted:
        raise PermissionDenied

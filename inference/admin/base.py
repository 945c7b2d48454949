from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from inference.models import Checkpoint, EvaluationSet

# A page links to one of these only for a user who may open it.
_LINKED = (Checkpoint, EvaluationSet)


class PageAdmin(admin.ModelAdmin):
    """An admin with pages of its own in place of the edit form."""

    def page(self, request: HttpRequest, template: str, title: str, **context: Any) -> HttpResponse:
        context |= {**self.admin_site.each_context(request), "title": title, "opts": self.opts}
        context["has_view_permission"] = self.has_view_permission(request)
        context["may_view"] = {model._meta.model_name: may_view(request, model) for model in _LINKED}
        return TemplateResponse(request, f"admin/inference/{self.opts.model_name}/{template}.html", context)

    def response_add(self, request: HttpRequest, obj: Model, *args: Any, **kwargs: Any) -> HttpResponse:
        """Goes on to the new object's page. A user who may only add gets Django's own confirmation instead."""
        if not self.has_view_permission(request):
            return super().response_add(request, obj, *args, **kwargs)
        return redirect(f"admin:inference_{self.opts.model_name}_change", obj.pk)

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

    def _never(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    has_add_permission = has_change_permission = has_delete_permission = _never


def may_view(request: HttpRequest, model: type[Model]) -> bool:
    return admin.site.get_model_admin(model).has_view_permission(request)


def require(permitted: bool) -> None:
    if not permitted:
        raise PermissionDenied

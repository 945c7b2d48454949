from django.urls import path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from inference.web import access, health

api_docs = SpectacularSwaggerSplitView.as_view(url="/api/schema/", template_name="pages/api_docs.html")

urlpatterns = [
    path("unlock/", access.unlock, name="unlock"),
    re_path(r"^healthz/?$", health.healthz),
    re_path(r"^readyz/?$", health.readyz),
    re_path(r"^metrics/?$", health.metrics),
    re_path("^api/schema/?$", SpectacularAPIView.as_view(), name="schema"),
    re_path("^api/docs/?$", api_docs, name="api-docs"),
]

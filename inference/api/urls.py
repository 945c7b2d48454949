from django.urls import re_path

from inference.api import views

urlpatterns = [
    re_path(r"^predict/(?P<task_name>[^/]+)/?$", views.Predict.as_view()),
    re_path(r"^models/?$", views.Models.as_view()),
]

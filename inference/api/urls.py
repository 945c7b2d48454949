from django.urls import re_path

from inference.api import checkpoints, views

urlpatterns = [
    re_path(r"^predict/(?P<task_name>[^/]+)/?$", views.Predict.as_view()),
    re_path(r"^models/?$", views.Models.as_view()),
    re_path(r"^checkpoints/?$", checkpoints.Upload.as_view()),
    re_path(r"^jobs/(?P<job_id>\d{1,18})/?$", checkpoints.JobStatus.as_view()),
]

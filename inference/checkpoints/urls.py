from inference.checkpoints import api
from inference.web.api.views import api_route

urlpatterns = [
    api_route("api/v1/models", api.Models),
    api_route("api/v1/checkpoints", api.Upload),
    api_route(r"api/v1/jobs/(?P<job_id>\d+)", api.JobStatus),
]

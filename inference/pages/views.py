from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from groundedbert.tasks import TASKS
from inference.live import NotReadyError, live_models
from inference.pages.forms import TaskForm
from inference.pages.verdict import Verdict


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    return render(
        request, "pages/home.html", {"forms": [TaskForm(task, live_models.lineup) for task in TASKS.values()]}
    )


@csrf_exempt  # It changes nothing, so visitors need no cookie.
@require_http_methods(["GET", "HEAD", "POST"])
def result(request: HttpRequest) -> HttpResponse:
    task = TASKS.get(request.POST.get("task", "")) or next(
        (task for task in TASKS.values() if task.fields[0].name in request.POST), None
    )
    if task is None:
        return redirect("home")
    form = TaskForm(task, live_models.lineup, request.POST)
    context: dict[str, object] = {"form": form, "others": [other for other in TASKS.values() if other is not task]}
    try:
        answer = form.judge()
    except NotReadyError as error:
        form.add_error(None, str(error))
        response = render(request, "pages/result.html", context, status=503)
        response["Retry-After"] = "1"
        return response
    if answer:
        context |= {"model": answer[0], "verdict": Verdict.of(task, answer[1])}
    return render(request, "pages/result.html", context, status=200 if answer else 400)

"""It changes nothing, so it needs no CSRF token."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from groundedbert.errors import InputError, UnavailableError
from groundedbert.photos.decoding import FORMAT_NAMES, MAX_PIXELS
from inference.photos.cards import ranked_cards
from inference.photos.question import answer
from inference.photos.service import choose, helpers, offered
from inference.serving.live import live_models
from inference.serving.model import LiveModel
from inference.web.access import key_required


@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
@key_required
def grounding(request: HttpRequest) -> HttpResponse:
    models, status = offered(live_models.loaded), 200
    context: dict[str, Any] = {"models": models, "formats": FORMAT_NAMES, "megapixels": MAX_PIXELS // 10**6}
    context |= {"most_photos": settings.MAX_PHOTOS, "most_bytes": settings.MAX_PHOTO_BYTES}
    try:
        if request.method == "POST":
            found = answer(request, may_substitute=True)
            cards = ranked_cards(found.names, helpers.previews(found.photos), found.matches)
            chips = cards[0].chips
            context |= {
                "cards": cards,
                "is_substitute": found.is_substitute,
                "chosen_word": max(range(len(chips)), key=lambda at: chips[at].score, default=0),
            }
            model = found.model
        else:
            model = next(filter(_shows_boxes, models), choose(live_models.loaded, None))
        state, message = helpers.model(model).status
        context |= {"model": model, "has_boxes": _shows_boxes(model), "state": state, "message": message}
    except (InputError, UnavailableError) as error:
        context["error"], status = str(error), 400 if isinstance(error, InputError) else 503
    response = render(request, "pages/grounding.html", context, status=status)
    # An answer holds the photos. The empty form must allow storing, or browsers would not keep it for Back.
    response["Cache-Control"] = "no-store" if request.method == "POST" else "no-cache"
    if status == 503:
        response["Retry-After"] = "1"
    return response


def _shows_boxes(model: LiveModel) -> bool:
    module = model.config.grounding
    return bool(module and module.cross_modal)

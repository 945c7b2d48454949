"""The page that ranks photos for a caption. It changes nothing on the server, so its form needs no CSRF token."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from groundedbert.kinds.matcher.kind import MATCHING
from groundedbert.kinds.matcher.matcher import Matcher
from groundedbert.photos.decoding import FORMAT_NAMES, MAX_PIXELS
from inference.photos.cards import ranked_cards
from inference.photos.question import answer
from inference.serving.live import live_models
from inference.serving.loaded import LoadedModels
from inference.serving.model import LiveModel
from inference.web.access import key_required
from inference.web.errors import MODEL_ERRORS, with_status
from inference.web.workloads import PHOTOS, handles


@handles(PHOTOS)
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
@key_required
def grounding(request: HttpRequest) -> HttpResponse:
    loaded, failure = live_models.loaded, None
    context: dict[str, Any] = {"models": loaded.offered(MATCHING), "formats": FORMAT_NAMES}
    context |= {
        "most_photos": settings.MAX_PHOTOS,
        "most_bytes": PHOTOS.largest_body,
        "megapixels": MAX_PIXELS // 10**6,
    }
    try:
        if request.method == "POST":
            found = answer(request, for_page=True)
            model, cards = found.model, ranked_cards(found.photos, found.matches)
            chips = cards[0].chips
            context |= {"cards": cards, "chosen_word": max(range(len(chips)), key=lambda i: chips[i].score, default=0)}
        else:
            model = _preselected(loaded)
        context |= {"model": model, "has_boxes": _shows_boxes(model), "status": model.start_loading()}
    except MODEL_ERRORS as error:
        failure = error
    response = with_status(render(request, "pages/grounding.html", context | {"error": failure or ""}), failure)
    # An answer holds the photos. The empty form must allow storing, or browsers would not keep it for Back.
    response["Cache-Control"] = "no-store" if request.method == "POST" else "no-cache"
    return response


def _preselected(loaded: LoadedModels) -> LiveModel[Matcher]:
    """The default if an admin has chosen one for photos. Otherwise a model with boxes, which has the most to show."""
    default = loaded.choose(MATCHING, None)
    return default if default.config.task is None else next(filter(_shows_boxes, loaded.offered(MATCHING)), default)


def _shows_boxes(model: LiveModel[Matcher]) -> bool:
    module = model.config.grounding
    return bool(module and module.cross_modal)

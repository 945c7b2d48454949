"""The page and the API, with real decoding processes and tiny models."""

import gc
import io
import shutil
import threading
import time
import weakref
from dataclasses import replace
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from groundedbert import GroundedBERT, Matcher
from groundedbert.checkpoints.config import CheckpointConfig, CrossModalConfig, GroundingConfig, HubModel, Stage
from groundedbert.errors import CheckpointError
from groundedbert.modeling.pretrained import load_pretrained
from groundedbert.tasks.builtin import COLA
from groundedbert.training.loop import Schedule
from groundedbert.training.start import FinetuneSettings, starting_model
from inference import registry
from inference.models import Checkpoint
from inference.serving import model as live_model
from inference.serving import on_demand
from inference.serving.live import live_models
from inference.serving.loaded import LoadedModels
from tests import scenes, tiny

PHOTOS = [scenes.paint(["dog", "car", "book", "soup"]), scenes.paint(["park", "train", "car", "car"])]
CAPTION = "my <b>dog</b> isn’t here"


def upload(photo, name="photo.png"):
    photo.save(file := io.BytesIO(), "PNG")
    return SimpleUploadedFile(name, file.getvalue())


@pytest.fixture(scope="module")
def hub(tmp_path_factory, encoder_folder):
    """A folder that stands in for the hub, with an object-level checkpoint in it."""
    folder = tmp_path_factory.mktemp("hub")
    tiny.save_detr(folder / "tiny/detr")
    grounding = GroundingConfig(
        method="objects",
        dim=8,
        image_size=32,
        image_encoder=HubModel(id="tiny/detr", revision="0" * 40),
        alignment="best",
        boxes=12,
        cross_modal=CrossModalConfig(),
    )
    GroundedBERT(
        CheckpointConfig(grounding=grounding, normalize_text=True), load_pretrained(encoder_folder("bert"))
    ).save_pretrained(folder / "grounded")
    settings = FinetuneSettings(Schedule(1, 1, 1), grounding=str(folder / "grounded"))
    model = starting_model(COLA, settings, Stage(command="", data=""))
    for name, weight in model.named_parameters():
        weight.data += 0.3 * ("lora_B" in name)
    model.save_pretrained(folder / "objects")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GROUNDEDBERT_ENCODERS", str(folder))
        yield folder


@pytest.fixture
def offer(empty_site, hub, monkeypatch, settings):
    def offer(name):
        settings.CHECKPOINTS_DIR = hub
        Checkpoint.objects.create(name=name, task="cola", stored_as=name, enabled=True, is_default=True)
        live_models.refresh()

    monkeypatch.setattr(live_models, "loaded", LoadedModels())
    monkeypatch.setattr(live_model, "_WAIT_SECONDS", 300)  # The machine may be busy.
    return offer


@pytest.fixture
def ground(client, offer):
    offer("objects")
    return lambda path="/api/v1/ground", **data: client.post(
        path, {"caption": CAPTION, "images": list(map(upload, PHOTOS))} | data
    )


def test_photos_are_answered_in_order_as_by_the_checkpoint_before_it_was_adapted(ground, hub, empty_site):
    answer, matcher = ground().json(), Matcher.load(hub / "grounded")
    assert answer["images"][0]["score"] != answer["images"][1]["score"]
    for image, photo in zip(answer["images"], PHOTOS, strict=True):
        (expected,) = matcher.match(CAPTION, [photo])
        assert image["score"] == pytest.approx(expected.score, abs=0.01)
        assert [token["text"] for token in image["tokens"]] == ["my", "b", "dog", "b", "isn’t", "here"]
        for token, word in zip(image["tokens"], expected.tokens, strict=True):
            assert token["score"] == pytest.approx(word.score, abs=0.01)
            assert (len(token["attention"]), sum(token["attention"])) == (len(image["boxes"]), pytest.approx(1))


def test_the_page_ranks_photos_and_keeps_users_text_as_text(ground):
    scores = [image["score"] for image in ground().json()["images"]]
    response = ground("/grounding/", images=[upload(photo, f"<i>{at}.png") for at, photo in enumerate(PHOTOS)])
    page = response.text
    assert f"1. &lt;i&gt;{scores.index(max(scores))}.png" in page
    assert ("<b>" in page, "<i>" in page, "<rect" in page) == (False, False, True)
    assert response["Cache-Control"] == "no-store"


def test_thin_strips_are_ranked_on_the_page(ground):
    response = ground("/grounding/", images=[upload(Image.new("RGB", size)) for size in [(800, 1), (1, 800), (1, 1)]])
    assert (response.status_code, response.text.count("data:image/jpeg"), "nan<" in response.text) == (200, 3, False)


def test_an_open_page_that_names_a_withdrawn_model_is_answered_by_the_default_and_says_so(ground):
    assert "no longer offered" not in ground("/grounding/", model="objects").text
    page = ground("/grounding/", model="withdrawn").text
    assert ("no longer offered" in page, '"model-name">objects<' in page) == (True, True)
    assert ground(model="withdrawn").json()["code"] == "unknown_model"


def test_the_empty_form_may_be_kept_for_the_back_button(ground, client):
    assert "no-store" not in client.get("/grounding/")["Cache-Control"]


def test_a_large_photo_never_touches_the_disk(ground, settings):
    shutil.rmtree(settings.FILE_UPLOAD_TEMP_DIR)
    large = SimpleUploadedFile("large.png", upload(PHOTOS[0]).read() + bytes(5 * 2**20))
    assert ground(images=[large]).status_code == 200


@pytest.mark.parametrize(
    ("data", "code", "field", "index"),
    [
        (lambda: {"caption": " "}, "blank", "caption", None),
        (lambda: {"caption": "dog " * 200}, "too_long", "caption", None),
        (lambda: {"caption": "Ein Hund läuft über die Wiese."}, "not_english", "caption", None),
        (lambda: {"images": []}, "required", "images", None),
        (lambda: {"images": [upload(PHOTOS[0]) for _ in range(13)]}, "batch_size", "images", None),
        (lambda: {"images": [upload(PHOTOS[0]), SimpleUploadedFile("a.jpg", b"text")]}, "invalid_image", "images", 1),
    ],
)
def test_a_refusal_names_its_cause_in_the_api_and_on_the_page(ground, data, code, field, index):
    response, page = ground(**data()), ground("/grounding/", **data())
    body = response.json()
    assert (response.status_code, body["code"], body["field"], body.get("index")) == (400, code, field, index)
    assert page.status_code == 400
    assert body["error"].split(": ")[-1] in page.text


def test_a_request_that_is_too_large_or_not_multipart_is_refused(ground, client, settings):
    assert client.post("/api/v1/ground", {"caption": "A dog."}, content_type="application/json").status_code == 415
    assert client.post("/api/v1/ground", b"x", content_type="multipart/form-data").json()["code"] == "bad_request"
    settings.MAX_PHOTO_BYTES = settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    assert (ground().status_code, ground("/grounding/").status_code) == (413, 413)


def test_photos_need_the_api_key_if_there_is_one(ground, client, settings):
    settings.API_KEYS = ["key"]
    assert (ground().status_code, client.get("/api/v1/ground").status_code, ground("/grounding/").status_code) == (
        401,
        401,
        302,
    )


def test_without_a_grounded_model_the_page_says_so(site, client):
    assert "No model is loaded for matching" in client.get("/grounding/").text


def test_an_image_encoder_that_cannot_be_fetched_is_a_visible_state_and_text_is_still_answered(
    client, offer, hub, ask, monkeypatch
):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    config = shutil.copytree(hub / "objects", hub / "absent") / "config.json"
    config.write_text(config.read_text().replace("tiny/detr", "tiny/absent"))
    offer("absent")
    response = client.post("/api/v1/ground", {"caption": "A dog.", "images": [upload(PHOTOS[0])]})
    assert (response.status_code, "tiny/absent could not be fetched" in response.json()["error"]) == (503, True)
    assert client.get("/api/v1/ground").json()["state"] == "failed"
    assert ask({"sentence": "It rained.", "model": "absent"}).status_code == 200


def state(client):
    return client.get("/api/v1/ground").json()["state"]


def is_in_metrics(client):
    live_models.refresh()
    return 'task="matching"' in client.get("/metrics").text


def test_a_model_is_loaded_on_first_use_and_again_after_it_has_been_idle(ground, client, monkeypatch):
    assert client.get("/api/v1/models").json()["models"][0]["scores_photos"]
    assert not is_in_metrics(client)
    assert (ground().status_code, state(client), is_in_metrics(client)) == (200, "ready", True)
    with monkeypatch.context() as patch:
        patch.setattr(live_model, "_IDLE_SECONDS", 0)
        assert not is_in_metrics(client)
    assert ground().status_code == 200


def test_disabling_a_model_frees_it_without_the_garbage_collector(ground):
    """The server freezes the collector after it has started, so it would never break a cycle that a model is in."""
    ground()
    engines = [weakref.ref(engine) for engine in live_models.loaded.defaults["matching"].pipeline.engines[1:]]
    gc.disable()
    try:
        Checkpoint.objects.update(enabled=False, is_default=False)
        live_models.refresh()
        assert [engine() for engine in engines] == [None, None]
    finally:
        gc.enable()


def test_a_load_that_hangs_is_given_up_and_replaced(ground, client, monkeypatch):
    model, hanging, released = live_models.loaded.defaults["matching"], threading.Event(), threading.Event()

    def hang(_folder):
        hanging.set()
        released.wait()
        raise CheckpointError("Released.")

    with monkeypatch.context() as patch:
        patch.setattr(model, "kind", replace(model.kind, load=hang))
        patch.setattr(live_model, "_WAIT_SECONDS", 0)
        response = ground()
        hanging.wait()
        assert (response.status_code, response.json()["code"], state(client)) == (503, "not_ready", "loading")
    ahead, now = [on_demand._STEP_SECONDS], time.monotonic()
    monkeypatch.setattr(on_demand, "time", SimpleNamespace(monotonic=lambda: now + sum(ahead)))
    assert (state(client), "took too long" in ground().json()["error"]) == ("failed", True)
    ahead.append(on_demand._RETRY_SECONDS + 1)
    assert ground().status_code == 200
    released.set()


def test_what_ground_writes_is_served_by_name_and_as_the_default(ground, hub, client):
    registry.add(hub / "grounded", "mine", None, (), "admin", str)
    Checkpoint.objects.update(enabled=True)
    live_models.refresh()
    listed = {model["name"]: model for model in client.get("/api/v1/models").json()["models"]}
    assert [listed["mine"][key] for key in ("kind", "task", "labels", "max_tokens")] == [
        "matcher",
        "matching",
        [],
        None,
    ]
    assert (ground().json()["model"], ground(model="mine").json()["model"]) == ("objects", "mine")
    registry.make_default("mine", "admin", keep_previous=False)
    live_models.refresh()
    assert ground().json()["model"] == "mine"
    assert "<option selected>mine<" in client.get("/grounding/").text

"""A kind that the product has never heard of, declared as docs/architecture.md describes, and then served."""

import shutil

import numpy as np
import pytest
import torch
from django.urls import clear_url_caches
from pydantic import BaseModel

from demo_site import urls
from groundedbert.checkpoints.config import CheckpointConfig
from groundedbert.engines.batching import Batched
from groundedbert.engines.loading import choose_backend, load_network
from groundedbert.engines.network import Definition, Network
from groundedbert.errors import CheckpointError
from groundedbert.kinds import table
from groundedbert.kinds.kind import Kind, Report
from groundedbert.text.checks import check_text
from inference import registry
from inference.serving.live import live_models
from inference.web.api.bodies import Body, ModelName, Text, parse, read_json
from inference.web.api.operations import operation
from inference.web.api.views import ModelView, api_route, respond
from inference.web.workloads import TEXT, handles, route_of

# The library's folder: a network, a pipeline, an upload check and the declaration.


def pricing(folder):
    layer = torch.nn.Linear(1, 1, bias=False)
    layer.weight.data.fill_(float((folder / "rate.txt").read_text()))
    return Definition(layer, {"words": np.ones((2, 1), np.float32)}, {"words": (-1, 1)}, ("price",))


def networks_of(folder):
    return [Network(f"{__name__}:pricing", folder)]


class Pricer:
    def __init__(self, folder):
        engine = load_network(*networks_of(folder), choose_backend()).engine

        def run(texts, alone):
            return engine({"words": np.array([[len(text.split())] for text in texts], np.float32)}, alone)["price"]

        self.engines, self.batched = [engine], Batched(run, engine.batch_tokens, engine.lanes)

    def warm(self, make_scheduler=None):
        self.each = make_scheduler(self.batched, ["a"]).each if make_scheduler else self.batched.each


def check(upload):
    shutil.copytree(upload.folder, upload.target)
    return Report("price list")


PRICER = Kind(
    "pricer", lambda config: "pricing" if config.kind == "pricer" else None, networks_of, Pricer, check, "pricing"
)

# The app's folder: a request, an answer and a view.


class Question(Body):
    text: Text
    model: ModelName = None


class Answer(BaseModel):
    price: float
    model: str


@handles(TEXT)
class Price(ModelView):
    @operation("price", "What does this text cost?", tag="Prices", body=Question, answer=Answer)
    def post(self, request):
        asked = parse(Question, read_json(request))
        model = live_models.loaded.choose("pricing", asked.model)
        (price,) = model.pipeline.each([check_text(asked.text, "text")])
        return respond(Answer(price=price[0], model=model.name))


@pytest.fixture
def price_list(tmp_path):
    def write(rate):
        (folder := tmp_path / f"rate-{rate}").mkdir()
        CheckpointConfig(kind="pricer").write(folder)
        (folder / "rate.txt").write_text(str(rate))
        return folder

    return write


@pytest.fixture
def declared(site):
    table.KINDS.append(PRICER)
    urls.urlpatterns.append(api_route("api/v1/price", Price))
    clear_url_caches()
    yield
    table.KINDS.pop()
    urls.urlpatterns.pop()
    clear_url_caches()
    route_of.cache_clear()


def test_a_new_kind_is_uploaded_served_switched_and_listed(declared, price_list, client, admin_client):
    def ask(**body):
        live_models.refresh()
        return client.post("/api/v1/price", body, content_type="application/json").json()

    assert ask(text="two words")["code"] == "not_ready"
    cheap = registry.add(price_list(2), "cheap", None, (), "test", str)
    registry.add(price_list(5), "dear", None, (), "test", str)
    assert ask(text="two words") == {"price": 4, "model": "cheap"}
    assert ask(text="two words", model="dear") == {"price": 10, "model": "dear"}
    assert ask(text=" ")["code"] == "blank"

    registry.make_default("dear", "test", keep_previous=False)
    assert ask(text="three words now") == {"price": 15, "model": "dear"}
    assert ask(text="two words", model="cheap")["code"] == "unknown_model"
    assert {model["name"]: model["kind"] for model in client.get("/api/v1/models").json()["models"]}["dear"] == "pricer"
    assert 'model="dear",precision="float32",task="pricing"' in client.get("/metrics").text
    assert "/api/v1/price" in client.get("/api/schema/").text
    assert "price list" in admin_client.get(f"/admin/inference/checkpoint/{cheap.pk}/change/").text


def test_a_kind_that_is_not_declared_is_refused_by_name(site, price_list):
    with pytest.raises(CheckpointError, match="kind is 'pricer', and this release has only these: classifier, matcher"):
        registry.add(price_list(2), "cheap", None, (), "test", str)

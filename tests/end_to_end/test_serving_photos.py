import json
import re
from pathlib import Path

import psutil
import pytest
import sklearn.datasets
from matplotlib.cbook import get_sample_data
from playwright.sync_api import expect

from benchmarks.client import Client
from tests.end_to_end.accessibility import assert_usable
from tests.end_to_end.site import wait_for

SAMPLES = Path(sklearn.datasets.__file__).with_name("images")


@pytest.mark.skipif(not psutil.LINUX, reason="reads /proc")
def test_photos_add_at_most_500_mb_and_no_serving_process_has_loaded_torch(site):
    site.kill()  # Another test may have loaded the model already.
    site.start()
    master = psutil.Process(site.server.process.pid)

    def processes():
        return [master, *master.children(recursive=True)]

    def resident_mb():
        return sum(process.memory_info().rss for process in processes()) / 1e6

    assert site.call("/readyz")[1]["engine"] == "openvino"
    wait_for(lambda: len(processes()) >= 6)  # The master, the web process, the job worker and its three children.
    before = resident_mb()
    wait_for(lambda: site.call("/api/v1/ground")[1]["state"] == "ready", 300)
    Client(site.url).send_photos("/api/v1/ground", "an orange flower", [(SAMPLES / "flower.jpg").read_bytes()] * 4)
    wait_for(lambda: resident_mb() - before <= 500)  # The server frees its working memory once it is idle.
    assert site.call("/readyz")[1]["models"]["matching"] == "cola-small"
    for process in processes():
        assert "libtorch" not in Path(f"/proc/{process.pid}/maps").read_text()


def test_the_shipped_model_scores_as_it_did_in_torch(site):
    """For each photo, its score and then its words', as release 0.4.0 gave them in float32."""
    released = [[0.1676, 0.1271, 0.0134, 0.3623], [0.3517, 0.1996, 0.4057, 0.4497]]
    wait_for(lambda: site.call("/api/v1/ground")[1]["state"] == "ready", 300)
    files = [(SAMPLES / name).read_bytes() for name in ("china.jpg", "flower.jpg")]
    answer = json.loads(Client(site.url).send_photos("/api/v1/ground", "an orange flower", files))
    for image, expected in zip(answer["images"], released, strict=True):
        assert [image["score"], *(word["score"] for word in image["tokens"])] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
def test_the_shipped_model_ranks_real_photos_by_caption_in_a_browser(browser, site, scheme, width):
    with browser.new_page(base_url=site.url, color_scheme=scheme, viewport={"width": width, "height": 800}) as page:
        page.goto("/grounding/")
        expect(page.get_by_role("status")).to_have_text("The image encoder is ready.", timeout=180_000)
        page.get_by_label("Photos").set_input_files([SAMPLES / "china.jpg", SAMPLES / "flower.jpg"])
        page.get_by_label("Photos").set_input_files({"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"text"})
        page.get_by_label("Caption").fill("an orange flower")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("“notes.jpg” is damaged")
        page.get_by_role("button", name="Remove notes.jpg").click()
        for caption, best in {"an orange flower": "flower", "a tall building above a lake": "china"}.items():
            page.get_by_label("Caption").fill(caption)
            page.get_by_role("button", name="Rank the photos").click()
            expect(page.locator(".photos .eyebrow").first).to_have_text(f"1. {best}.jpg", timeout=60_000)
        expect(page.locator(".photos .word").first).to_contain_text("a")
        assert_usable(page)


def test_photos_stay_chosen_after_back_and_another_is_added_to_them(browser, site):
    with browser.new_page(base_url=site.url) as page:
        page.goto("/grounding/")
        page.get_by_label("Photos").set_input_files(SAMPLES / "china.jpg")
        page.get_by_role("link", name="Zero-shot").click()
        page.wait_for_url("/zero-shot/")
        page.go_back()
        expect(page.locator("#picked button")).to_have_text(["china.jpg ×"])
        page.get_by_label("Photos").set_input_files(SAMPLES / "flower.jpg")
        expect(page.locator("#picked button")).to_have_text(["china.jpg ×", "flower.jpg ×"])
        assert page.get_by_label("Photos").evaluate("input => input.files.length") == 2


@pytest.fixture
def objects_offered(site):
    def is_offered():
        return "cola-objects" in [model["name"] for model in site.call("/api/v1/models")[1]["models"]]

    assert site.manage("enable", "cola-objects").returncode == 0
    wait_for(is_offered)
    yield
    site.manage("disable", "cola-objects")
    wait_for(lambda: not is_offered())


@pytest.mark.usefixtures("objects_offered")
def test_with_the_object_level_model_a_chosen_word_shows_its_boxes(browser, site):
    with browser.new_page(base_url=site.url) as page:
        page.goto("/grounding/")
        expect(page.get_by_role("status")).to_have_text("The image encoder is ready.", timeout=180_000)
        page.get_by_label("Photos").set_input_files(get_sample_data("grace_hopper.jpg", asfileobj=False))
        page.get_by_label("Caption").fill("A woman in a black tie")
        page.keyboard.press("Enter")
        for word, thing in {"woman": "person", "tie": "tie"}.items():
            page.get_by_role("button", name=re.compile(f"^{word} ")).click(timeout=60_000)
            expect(page.locator("figure > svg:visible")).to_have_accessible_name(re.compile(f"^{word} .*{thing}"))
        assert_usable(page)

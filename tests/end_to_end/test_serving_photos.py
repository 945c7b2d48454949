from pathlib import Path

import pytest
import sklearn.datasets
from playwright.sync_api import expect

from tests.end_to_end.accessibility import assert_usable

SAMPLES = Path(sklearn.datasets.__file__).with_name("images")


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

"""A user's own labels, from a CSV file to a verdict on the page."""

from itertools import product
from shutil import make_archive

from playwright.sync_api import expect

from tests.end_to_end.accessibility import assert_usable
from tests.end_to_end.site import log_in, wait_for

FORMAL = "We regret that the {} was {}."
INFORMAL = "omg the {} is so {} lol!!!"
THINGS = ["dog", "car", "book", "soup", "park", "train", "house", "door", "letter", "garden"]


def test_own_labels_go_from_a_csv_through_finetune_and_the_admin_to_a_verdict(site, browser, encoder_folder, tmp_path):
    rows = [
        f"{wording.format(thing, quality)},{label}"
        for wording, label in ((FORMAL, "formal"), (INFORMAL, "informal"))
        for thing, quality in product(THINGS, ["late", "cold", "old", "small", "closed"])
    ]
    (data := tmp_path / "train.csv").write_text("\n".join(["message,tone", *rows]))
    trained = site.manage(
        "finetune", "formality", data, "--encoder", encoder_folder("bert"), "--output", tmp_path / "m"
    )
    assert trained.returncode == 0, trained.stderr

    page = browser.new_page(base_url=site.url)
    page.set_default_timeout(120_000)
    log_in(page, f"{site.url}/admin/inference/checkpoint/add/")
    page.locator("#id_name").fill("my-formality")
    page.locator("#id_file").set_input_files(make_archive(tmp_path / "model", "zip", tmp_path / "m"))
    page.get_by_role("button", name="Upload and check").click()
    expect(page.locator("#state")).to_contain_text("formality · The default", timeout=120_000)
    admin_page = page.url

    try:
        page.goto("/")
        assert_usable(page)
        for wording, label in ((FORMAL, "formal"), (INFORMAL, "informal")):
            card = page.get_by_role("region", name="Which formality label fits this text?")
            card.get_by_label("Text", exact=True).fill(wording.format("river", "warm"))
            card.get_by_role("button", name="Check").click()
            expect(page.locator("h1")).to_contain_text(f"“{label}”")
        expect(page.locator("#model-name")).to_contain_text("my-formality")
        assert_usable(page)
    finally:  # The other tests share this server.
        page.goto(admin_page)
        page.get_by_role("button", name="Withdraw").click()
    wait_for(lambda: site.call("/api/v1/predict/formality", {"text": "Hello."})[0] == 404)

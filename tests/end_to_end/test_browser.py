import pytest
from playwright.sync_api import expect

from tests.end_to_end.site import DISPUTED, log_in

expect.set_options(timeout=60_000)


@pytest.mark.parametrize(("width", "scripts"), [(1280, True), (360, False)], ids=["desktop", "phone without scripts"])
def test_a_visitor_gets_both_verdicts(site, browser, width, scripts):
    page = browser.new_page(viewport={"width": width, "height": 800}, java_script_enabled=scripts)
    responses = []
    page.on("response", lambda response: responses.append((response.url.startswith(site.url), response.ok)))
    page.goto(site.url)
    assert page.locator("#mnli").bounding_box()["width"] < width

    page.get_by_label("Sentence", exact=True).fill("me and him goes to school yesterday")
    page.locator("#cola").get_by_role("button", name="Check").click()
    expect(page.locator("h1")).to_contain_text("not acceptable English")
    expect(page.locator("#model-name")).to_have_text("cola-small")

    page.get_by_role("link", name="Does the premise entail").click()
    page.get_by_label("Premise", exact=True).fill("Two dogs are running through a field.")
    page.get_by_label("Hypothesis", exact=True).fill("Some animals are outside.")
    if scripts:
        page.keyboard.press("Enter")
    else:
        page.get_by_role("button", name="Check").last.click()
    expect(page.locator("h1")).to_contain_text("follows from the premise")

    page.get_by_role("button", name="The museum is closed").click()
    expect(page.locator("h1")).to_contain_text("contradicts the premise")
    assert set(responses) == {(True, True)}


def test_an_admin_uploads_switches_and_rolls_back(site, browser, contrary_archive):
    def answer():
        verdict = site.ask("cola", sentence=DISPUTED)
        return verdict["model"], verdict["label"]

    page = browser.new_page()
    log_in(page, f"{site.url}/admin/inference/checkpoint/add/")

    page.locator("#id_name").fill("cola-small")
    page.locator("#id_task").fill("cola")
    page.locator("#id_file").set_input_files(contrary_archive)
    page.get_by_role("button", name="Upload and check").click()
    expect(page.locator(".errorlist")).to_contain_text("kept for a shipped checkpoint")
    page.locator("#id_name").fill("contrary")
    page.get_by_role("button", name="Upload and check").click()
    expect(page.locator("#mapping")).to_contain_text("unacceptable")
    assert answer() == ("cola-small", "acceptable")

    page.get_by_role("button", name="Make default").click()
    expect(page.locator("#state")).to_contain_text("The default")
    assert answer() == ("contrary", "unacceptable")

    page.get_by_role("button", name="Roll back to cola-small").click()
    expect(page.locator(".messagelist")).to_contain_text("cola-small is the default")
    assert answer() == ("cola-small", "acceptable")

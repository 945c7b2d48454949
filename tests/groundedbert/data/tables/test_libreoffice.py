"""Files that LibreOffice Calc really saves, and our downloads opened in it again."""

import datetime
import subprocess

import openpyxl
import pytest

from tests.tables import ADDED, save_result, save_sheets, sentences

TEXTS = ['She said "yes", then left; café.', "It rains\nall day.", "text"]
DAY = datetime.datetime(2024, 3, 5)
ROWS = [
    ["Essays, week 2"],
    [],
    ["Section", "Sentence", "Price", "Day"],
    ["1.10a", TEXTS[0], 3.5, DAY],
    [],
    ["b", TEXTS[1], "=C4*3", DAY, "check this"],
    ["@c", TEXTS[2], -2, DAY],
]
LOCALE_SETTING = """<?xml version="1.0"?><oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Setup/L10N"><prop oor:name="ooSetupSystemLocale"><value>{}</value></prop></item>
</oor:items>"""

pytestmark = pytest.mark.xdist_group("libreoffice")


class Calc:
    def __init__(self, folder, locale, separator):
        self.folder, self.separator = folder, separator
        (folder / "profile/user").mkdir(parents=True)
        (folder / "profile/user/registrymodifications.xcu").write_text(LOCALE_SETTING.format(locale))
        # The separator, the quotation mark and UTF-8, by their codes.
        self._csv_filter = f"Text - txt - csv (StarCalc):{ord(separator)},34,76"

    def save_as(self, file, suffix):
        """Opens `file`, and returns the new file that Calc saves."""
        target = self.folder / f"from-{file.stem}-{file.suffix[1:]}"
        command = ["soffice", f"-env:UserInstallation={(self.folder / 'profile').as_uri()}", "--headless"]
        command += [f"--infilter={self._csv_filter}"] * (file.suffix == ".csv")
        command += ["--convert-to", f"csv:{self._csv_filter}" if suffix == "csv" else suffix]
        subprocess.run([*command, "--outdir", target, file], check=True, capture_output=True, timeout=300)
        return target / f"{file.stem}.{suffix}"


@pytest.fixture(scope="module", params=[("en-US", ","), ("de-DE", ";")], ids=lambda setting: setting[0])
def calc(request, tmp_path_factory):
    return Calc(tmp_path_factory.mktemp("calc"), *request.param)


@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_what_calc_saves_is_read_and_its_download_opens_again(calc, suffix):
    draft = save_sheets(calc.folder / "essays.xlsx", Data=ROWS, Key=[["Column", "Meaning"], ["Sentence", "A text"]])
    saved = calc.save_as(draft, suffix)
    if suffix == "csv":
        assert {",": ",3.5,", ";": ";3,5;"}[calc.separator] in saved.read_text("utf-8")
    assert sentences(saved) == TEXTS

    rows = list(openpyxl.load_workbook(calc.save_as(save_result(saved), "xlsx")).active.values)
    verdict = ("acceptable", 0.75, 0.25, None)
    assert rows == [
        ("Essays, week 2", *[None] * 8),
        (None,) * 9,
        (*ROWS[2], None, *ADDED),
        ("1.10a", TEXTS[0], 3.5, DAY, None, *verdict),
        (None,) * 9,
        ("b", TEXTS[1], 10.5, DAY, "check this", *verdict),
        ("'@c" if suffix == "csv" else "@c", TEXTS[2], -2, DAY, None, *verdict),
    ]

"""The header is the first row or, below titles, the first row of several cells."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundedbert.errors import DataError
from tests.tables import save_rows, sentences

NAMES = ["text", "sentence", "Text", "label", "id", "1", "0", "*", "a,text", "call, text, or write", "x;sentence"]
CELLS = st.sampled_from(NAMES) | st.lists(st.sampled_from([*NAMES, *',;|"\n. ']), min_size=1, max_size=5).map("".join)
FILLED = CELLS.filter(str.strip)
FORMATS = st.sampled_from([("a.csv", ","), ("a.csv", ";"), ("a.csv", "|"), ("a.tsv", "\t"), ("a.xlsx", "")])
TITLES = st.sampled_from([[], [[]], [["Essays"]], [["Essays, week 2", "", ""], []], [["Essays"], ["Class 4b"]]])
ORDINARY = ["It rains."] * 10  # Without them, a few lines with separators do look like a table.
LINES = (FILLED | st.just("a\ttext")).map(lambda text: text.replace("\n", " "))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@given(FORMATS, TITLES, st.permutations(["id", "Sentence", "channel"]), st.lists(st.tuples(FILLED, CELLS, FILLED)))
def test_no_cell_changes_which_rows_are_read(folder, form, titles, header, rows):
    file = save_rows(folder / form[0], [*titles, header, *rows], form[1])
    assert sentences(file) == [row[header.index("Sentence")] for row in rows]


@given(FORMATS, TITLES, st.lists(st.tuples(FILLED, CELLS, CELLS, CELLS)))
def test_no_cell_stands_in_for_a_header_that_lacks_the_column(folder, form, titles, rows):
    file = save_rows(folder / form[0], [*titles, ["id", "type", "ok", "message"], *rows], form[1])
    with pytest.raises(DataError, match=r"It has: id, type, ok, message\. Say which to read"):
        sentences(file)
    assert sentences(file, columns=["message"]) == [row[3] if row[3].strip() else "" for row in rows]


@given(st.sampled_from(["a.csv", "a.xlsx"]), st.lists(FILLED, max_size=5))
def test_no_cell_changes_which_rows_of_one_column_are_read(folder, name, texts):
    texts = [*texts, *ORDINARY]
    assert sentences(save_rows(folder / name, [[text] for text in ["text", *texts]])) == texts


@given(st.lists(LINES, max_size=10))
def test_no_line_of_a_list_is_taken_for_a_header(folder, lines):
    lines = ["You may call, text, or write", *lines, *ORDINARY]
    (file := folder / "list.txt").write_text("\n".join(lines))
    assert sentences(file) == lines


def test_a_list_that_looks_like_a_table_below_a_title_leads_to_a_question(tmp_path):
    lines = ["Essays", "id,text", "1,It rains."]
    (file := tmp_path / "a.txt").write_text("\n".join(lines))
    with pytest.raises(DataError, match="Set the header row option to 0 or 2"):
        sentences(file)
    assert (sentences(file, header_row=0), sentences(file, header_row=2)) == (lines, ["It rains."])


@given(st.lists(LINES.filter(lambda line: "\t" not in line and '"' not in line), min_size=1))
def test_no_sentence_in_colas_format_is_taken_for_a_header(folder, lines):
    (file := folder / "dev.tsv").write_text("".join(f"ab01\t1\t\t{line}\n" for line in lines))
    assert sentences(file) == lines


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
@pytest.mark.parametrize(
    ("above", "message"),
    [
        ([["Unit", "sentence"], ["Source", "web"], []], r"could be row 1 \(Unit, sentence\) or row 4 \(id, text\)"),
        ([["Sentence"], []], "Set the header row option to 1 or 3"),
        ([["Sentence"]], "Set the header row option to 1 or 2"),
        ([["Source", "web"], []], "It has: Source, web.* set the header row option to 3"),
    ],
)
def test_notes_that_could_be_the_header_lead_to_a_question(tmp_path, name, above, message):
    file = save_rows(tmp_path / name, [*above, ["id", "text"], ["1", "It rains."]])
    with pytest.raises(DataError, match=message):
        sentences(file)
    assert sentences(file, header_row=len(above) + 1) == ["It rains."]


@pytest.mark.parametrize(
    ("name", "content", "has"),
    [
        ("a.csv", "utterance\nIt rains.\ntext\nIt snows.", "utterance"),
        ("a.csv", "utterance\nYou may call, text, or write\nIt snows.", "utterance"),
        ("a.csv", "utterance\nIt rains all day.,text", "utterance"),
        ("a.tsv", "You may call, text, or write.\nIt snows.", "You may call, text, or write"),
        ("a.csv", "id;message\n1;call,text,write", "id, message"),
        ("a.csv", "id,label,ok,comment\n1,1,,It rains.\n2,0,,It snows.", "id, label, ok, comment"),
        ("a.txt", "1.\tIt rains.\n2.\ttext", "1., It rains"),
    ],
)
def test_a_file_without_the_column_is_refused_with_what_it_has(tmp_path, name, content, has):
    (file := tmp_path / name).write_text(content)
    with pytest.raises(DataError, match=rf"It has: {has}\. "):
        sentences(file)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Essays\n"Last, first",text\nx,It rains.'),
        ("a.csv", 'id,"Your\nname",text\n1,x,It rains.'),
        ("a.csv", "text;Name, age, town\nIt rains.;x"),
        ("a.csv", "Essays\nNo.,What is your name?,text\n1,x,It rains."),
        ("a.txt", "id, text\n1, It rains."),
        ("a.txt", "Essays\t\nid\ttext\n1\tIt rains."),
    ],
)
def test_a_header_may_have_any_other_names(tmp_path, name, content):
    (file := tmp_path / name).write_text(content)
    assert sentences(file) == ["It rains."]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_without_a_header_the_columns_have_letters(tmp_path, name):
    file = save_rows(tmp_path / name, [["1", "It rains."], ["2", "text"]])
    assert sentences(file, header_row=0, columns=["b"]) == ["It rains.", "text"]
    with pytest.raises(DataError, match="It has: A, B"):
        sentences(file, header_row=0)
    with pytest.raises(DataError, match="nothing in row 9"):
        sentences(file, header_row=9)
    assert sentences(save_rows(file, [["It rains."], ["text"]]), header_row=0) == ["It rains.", "text"]

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundedbert.data.datasets.examples import Example, examples_in, read_examples
from groundedbert.data.datasets.holdout import hold_out_by_label
from groundedbert.data.datasets.own import read_own_task
from groundedbert.data.tables.sources import Layout, read_inputs
from groundedbert.errors import DataError
from groundedbert.tasks.own import own_task
from tests.tables import save_rows, save_sheets

ROWS = [
    ("Dear Sir, I write to complain.", "formal"),
    ("We regret the delay.", "formal"),
    ("Please find it enclosed.", "formal"),
    ("lol see u there", "informal"),
    ("🙂🙂", "informal"),
    ("nah, not my thing", "informal"),
]


def listed(examples, task):
    return [(*example.texts, task.label_names[example.label]) for example in examples]


def learn(file, name="tone", **layout):
    """The rows that are trained on. The trained task must read the same from the file, with no options."""
    inputs = read_own_task(file, name, Layout(**layout))
    task = inputs.remembering_task()
    rows = listed(examples_in(inputs), task)
    assert listed(read_examples(file, task), task) == rows
    return rows


def table(header, make_row=lambda number, text, label: (text, label)):
    return [header.split(","), *(make_row(number, *row) for number, row in enumerate(ROWS))]


TABLES = {
    "usual names": table("text,label"),
    "own names": table("Satz,Ton"),
    "label first": table("category,message", lambda _, text, label: (label, text)),
    "ids": table(",Row ID,Satz,Ton", lambda number, *row: (number, f"r{number}", *row)),
    "named after the task": table("text,lang,tone", lambda number, text, label: (text, "ab"[number % 2], label)),
    "bookkeeping": table(
        "source,added,review,Ton,notes", lambda n, *row: ("ab"[n % 2], f"2024-01-0{n % 2 + 1}", *row, "")
    ),
    "a title": [["Our messages, March 2024"], [], *table("text,label")],
    "a title above own names": [["Our messages", ""], *table("Satz,Ton")],
    "no header": ROWS,
    "empty rows": [row for filled in table("Satz,Ton") for row in (filled, ["", ""])],
    "rows with no label or text": [*table("text,label"), ["who knows", " "], ["", "formal"]],
    "spellings": table("text,label", lambda number, text, label: (text, label if number % 3 else f" {label.upper()} ")),
}


@pytest.mark.parametrize(("suffix", "separator"), [("csv", ","), ("csv", ";"), ("txt", "\t"), ("xlsx", "")])
@pytest.mark.parametrize("kind", TABLES)
def test_a_table_as_people_make_it_reads_like_a_clean_one(tmp_path, kind, suffix, separator):
    assert learn(save_rows(tmp_path / f"a.{suffix}", TABLES[kind], separator)) == ROWS


def test_a_space_may_follow_each_separator(tmp_path):
    (file := tmp_path / "a.csv").write_text("Satz, Ton\n" + "\n".join(f'"{text}", {label}' for text, label in ROWS))
    assert learn(file) == ROWS


def test_json_values_may_be_numbers_or_booleans(tmp_path):
    for values, names in [([1.0, -1, 1, -1.0], ["1", "-1"]), ([False, True] * 2, ["false", "true"])]:
        lines = [json.dumps({"body": f"text {n}", "y": value}) for n, value in enumerate([*values, None])]
        (file := tmp_path / "a.jsonl").write_text("\n".join(lines))
        assert [label for _, label in learn(file)] == names * 2


def test_a_workbooks_sheet_of_notes_is_passed_over(tmp_path):
    assert learn(save_sheets(tmp_path / "a.xlsx", About=[["Made by", "us"]], Data=table("review,Ton"))) == ROWS


def test_the_text_column_may_be_named_after_the_task(tmp_path):
    assert learn(save_rows(tmp_path / "a.csv", [*table("review,Ton"), *ROWS]), "review") == ROWS * 2


@pytest.mark.parametrize(
    ("header", "layout"),
    [("question,answer,label", {}), ("claim,evidence,y", {}), ("text,comment,label", {"columns": ["text", "comment"]})],
)
def test_two_text_columns_are_a_pair(tmp_path, header, layout):
    rows = table(header, lambda number, text, label: (text, f"the reply number {number}", label))
    assert learn(save_rows(tmp_path / "a.csv", rows), **layout) == rows[1:]


def test_named_columns_and_numbered_labels_are_remembered(tmp_path):
    rows = table("text,clean,label,mine", lambda n, text, label: ("x", text, n % 2, int(label == "formal")))
    file = save_rows(tmp_path / "a.csv", rows)
    assert learn(file, columns=["clean", "mine"], labels=["informal", "formal"]) == ROWS


@pytest.mark.parametrize(
    ("rows", "layout", "cause"),
    [
        (table("text,label", lambda n, text, _: (text, "Ok" if n else "ok")), {}, "from 2 to 100 labels, not 1"),
        (table("Satz,Ton", lambda _, text, label: (text, "ok")), {}, "different values: Satz 6, Ton 1"),
        ([["text", "label"], *([f"t {n}", n] for n in range(101))], {}, "“label” .* labels, not 101"),
        (table("id,text,y", lambda n, *row: (n, *row)), {"columns": ["text", "id"]}, "as ids and texts do"),
        (table("text,a,b", lambda n, *row: (*row, n % 2)), {}, "not clear which column .* holds the labels"),
        (table("text,reply,label", lambda n, text, label: (text, f"and so on {n}", label)), {}, "not clear where"),
        ([["Made by", "us"], *table("text,label")], {}, "could be row 1 or row 2"),
        (table("text,label"), {"columns": ["text", "text"]}, "each of them once"),
        ([*table("text,label"), ["well", "yes", "formal"]], {}, "line 8: The row has 3 cells"),
        ([["text", "label"]], {}, "no rows"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, rows, layout, cause):
    with pytest.raises(DataError, match=cause):
        learn(save_rows(tmp_path / "a.csv", rows), **layout)


TONE = own_task("tone", 1, ["formal", "informal"], columns=["Satz", "Ton"])


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", "id,text,Satz\n1,no,yes please\n", ["yes please"]),
        ("a.csv", "id,Message\n1,yes please\n", ["yes please"]),
        ("a.csv", "a,b\nyes please,FORMAL\n", ["yes please"]),
        ("a.txt", "hi, you\nyes please\n", ["hi, you", "yes please"]),
        ("a.json", '["yes please"]', ["yes please"]),
    ],
)
def test_another_file_is_read_for_a_trained_task(tmp_path, name, content, texts):
    (tmp_path / name).write_text(content)
    inputs = read_inputs(tmp_path / name, TONE)
    assert [inputs.texts(row)[0] for row in inputs.table.rows()] == texts


@pytest.mark.parametrize(
    ("content", "cause"),
    [("hi you\nyes please\n", "not clear where a.csv has the Satz"), ("text,label\nhi,yes\n", "'yes' is not one of")],
)
def test_nothing_is_guessed_for_a_trained_task(tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(DataError, match=cause):
        read_examples(tmp_path / "a.csv", TONE)


LABELS = st.lists(
    st.sampled_from(["label", "error", "-1", "1", "-", "=A1", "a|b", "yes", "no"]), min_size=2, unique=True
)


@given(labels=LABELS, words=st.text("ab é猫\",;|\n'", max_size=8), separator=st.sampled_from(",;\t"))
def test_any_labels_are_read_back(tmp_path_factory, labels, words, separator):
    rows = [(f"x{words} and so {number}", label) for number, label in enumerate(labels * 2)]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("Satz", "label"), *rows])
    (file := tmp_path_factory.mktemp("own") / "a.csv").write_text(text.getvalue())
    assert learn(file) == rows


def test_the_held_out_rows_have_labels_in_proportion_and_take_no_label_or_copy_away():
    labels = [0] * 60 + [1] * 20 + list(range(2, 12))
    examples = [Example((f"text {n}",), tuple(float(label == i) for i in range(12))) for n, label in enumerate(labels)]
    train, held_out = hold_out_by_label(examples * 2, 45)
    assert {example.label for example in train} == set(labels)
    assert set(train).isdisjoint(held_out)
    assert sorted(example.label for example in set(held_out)) == [0] * 15 + [1] * 4

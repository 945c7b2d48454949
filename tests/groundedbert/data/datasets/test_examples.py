import csv
import gzip
import io
import json

import datasets
import pytest
from hypothesis import given
from hypothesis import strategies as st

from groundedbert.data.datasets.examples import read_examples
from groundedbert.data.files import DataFile
from groundedbert.data.tables.sources import Layout, read_inputs
from groundedbert.errors import DataError
from groundedbert.tasks.builtin import COLA, MNLI

CLEAN = [('She said "yes", café.', "NA", "neutral"), ("007", "It’s raining; go", "entailment")]
CSV = 'premise,hypothesis,label\n"She said ""yes"", café.",NA,neutral\n007,It’s raining; go,entailment\n'
TSV = 'sentence1\tsentence2\tgold_label\nShe said "yes", café.\tNA\tneutral\n007\tIt’s raining; go\tentailment\n'
JSONL = "\n".join(json.dumps(dict(zip(("Premise", "Hypothesis", "Label"), row, strict=True))) for row in CLEAN)
ARRAY = "[\n" + JSONL.replace("\n", ",\n") + "\n]"
COLUMNS = dict(zip(("premise", "hypothesis", "label"), zip(*CLEAN, strict=True), strict=True))
SEMICOLONS = 'Premise ;HYPOTHESIS;Label\n"She said ""yes"", café.";NA;Neutral\n007;"It’s raining; go";ENTAILMENT\n'


def read(tmp_path, content, name="data.csv", task=MNLI, **layout):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(*e.texts, task.label_names[e.label]) for e in read_examples(tmp_path / name, task, Layout(**layout))]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.tsv", TSV),
        ("a.jsonl", JSONL),
        ("semicolons.csv", SEMICOLONS),
        ("tabs.csv", TSV),
        ("quoted.tsv", TSV.replace('She said "yes", café.', '"She said ""yes"", café."')),
        ("bom.csv", CSV.encode("utf-8-sig")),
        ("excel.txt", TSV.encode("utf-16")),
        ("windows.csv", CSV.replace("\n", "\r\n")),
        ("spaced.csv", CSV.replace("hypothesis,", " hypothesis, ").replace(",NA", ", NA")),
        ("hinted.csv", "sep=;\n" + SEMICOLONS),
        ("comma-in-title.csv", "Pairs, first batch, 2024;;\n" + SEMICOLONS),
        ("typed-title.csv", "Pairs, first batch\n# Exported today\n" + CSV),
        ("titled.txt", "Our pairs\t\t\n" + TSV),
        ("array.json", ARRAY),
        ("indented.json", json.dumps(json.loads(ARRAY), indent=2)),
        ("pandas.json", json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()})),
        ("columns.txt", json.dumps(COLUMNS, indent=2)),
        ("mac.csv", CSV.replace("\n", "\r")),
        ("titled.csv", "Our pairs,,\n\n" + CSV.replace("\n", "\n,,\n\n")),
        ("a.tsv.gz", gzip.compress(TSV.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, content):
    assert read(tmp_path, content, name) == CLEAN


def test_unbalanced_quotes_in_a_tsv_swallow_no_rows(tmp_path):
    rows = [('"Wait', "a", "neutral"), ("b", "c", "neutral"), ('for me"', "d", "neutral")]
    assert read(tmp_path, "\n".join(map("\t".join, [("premise", "hypothesis", "label"), *rows])), "a.tsv") == rows


def test_colas_own_files_have_no_header(tmp_path):
    content = "ab01\t1\t\tThe cat sat.\nab01\t0\t*\tCat the sat.\n"
    assert read(tmp_path, content, "dev.tsv", COLA) == [
        ("The cat sat.", "acceptable"),
        ("Cat the sat.", "unacceptable"),
    ]


@pytest.mark.parametrize(
    ("name", "header", "quoted"),
    [("a.txt", "", '"Stop!"'), ("a.txt", "Sentence\n", '"Hi," she said.'), ("a.csv", "\ntext\n", '"Hi," she said.')],
)
def test_one_sentence_on_each_line_keeps_its_commas_and_quotes(tmp_path, name, header, quoted):
    # A CSV reader would split the first line, and would take the quotation marks off the second.
    lines = ["It cost 1,000 or 2,000.", quoted, "Well, yes; no.", "Read the text, sentence, and all."]
    (tmp_path / name).write_text(header + "\n".join(lines))
    inputs = read_inputs(tmp_path / name, COLA)
    assert [inputs.texts(row)[0] for row in inputs.table.rows()] == lines


def test_columns_and_numbered_labels_can_be_named(tmp_path):
    layout = {"columns": ("b", "a", "y"), "labels": ("contradiction", "neutral", "entailment")}
    assert read(tmp_path, "a,b,y\nh,p,0\nh,p,-1\n", **layout) == [("p", "h", "contradiction")]


@pytest.mark.parametrize("numbers", [("0.0", "2.0", "-1.0"), ("0,00", "2,00", "-1,00")])
def test_numbered_labels_may_have_a_decimal_part(tmp_path, numbers):
    content = "premise;hypothesis;label\n" + "".join(f"p;h;{number}\n" for number in numbers)
    assert [row[2] for row in read(tmp_path, content, labels=MNLI.label_names)] == ["entailment", "contradiction"]
    with pytest.raises(DataError, match="Give their order"):
        read(tmp_path, content)


def test_a_column_for_each_label_gives_soft_targets(tmp_path):
    (tmp_path / "a.csv").write_text("sentence,unacceptable,acceptable\nHi.,0.25,0.75\n")
    assert read_examples(tmp_path / "a.csv", COLA)[0].target == (0.75, 0.25)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("a,b\n1,2\n", "no column named premise or sentence1. It has: a, b."),
        ("premise,hypothesis\np,h\n", "no column named gold_label or label"),
        ("premise,Premise,hypothesis,label\np,p,h,neutral\n", "two columns named premise"),
        ("premise,hypothesis,label\np,h,0\n", "line 2: The label is 0, and data sets number them differently"),
        ("premise,hypothesis,label\np,h,maybe\n", "line 2: The label 'maybe'"),
        ("premise,hypothesis,label\n\np,,neutral\n", "line 3: The hypothesis is empty"),
        ("premise,hypothesis,label\nwell, yes,h,neutral\n", "line 2: The row has 4 cells"),
        ('premise,hypothesis,label\n"p,h,neutral\np,h,neutral\n', "line 2: a quoted cell does not end"),
        (b"PK\x03\x04\x14\x00", "not a readable XLSX"),
        ("premise,sentence1,hypothesis,label\n1,p,h,neutral\n", "several columns that could be the premise"),
        ("{\\rtf1\\ansi It rains.}", "not plain text"),
        ("<!DOCTYPE html>\n<p>It rains.</p>", "not plain text"),
        (b"%PDF-1.7\n", "not plain text"),
        (ARRAY[:-1], "neither JSON lines nor one JSON document"),
        ('{"premise": ["p"], "hypothesis": "h", "label": "neutral"}', "line 1: The premise must be a string"),
        (CSV.encode("cp1252"), "not UTF-8 text. Save it again as UTF-8"),
        (CSV.encode("mac_roman"), "not UTF-8 text"),
        (CSV.encode() + b"p,h,neutral\n" * 2000 + "café,h,neutral\n".encode("cp1252"), "not UTF-8 text"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_or_ambiguous_file_names_the_cause(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, content)


CELLS = st.text("ab é猫\",;|\n'", max_size=8).map(lambda text: f"x{text}")


@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), delimiter=st.sampled_from(",;|\t"))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [("premise", "hypothesis", "label"), *((*r, "neutral") for r in rows)]
    )
    assert read(tmp_path_factory.mktemp("csv"), text.getvalue()) == [(*row, "neutral") for row in rows]


def test_a_hub_data_set_gives_its_labels_by_name(monkeypatch):
    label = datasets.ClassLabel(names=["contradiction", "neutral", "entailment"])
    columns = {"premise": ["p", "q"], "hypothesis": ["h", "i"], "label": [0, -1]}
    dataset = datasets.Dataset.from_dict(columns).cast_column("label", label)
    asked = []
    monkeypatch.setattr(datasets, "load_dataset", lambda *name, split: asked.append((*name, split)) or dataset)
    (example,) = read_examples("hub:example/nli:plain:train[:10]", MNLI)
    assert (example.texts, example.target) == (("p", "h"), (0, 0, 1))
    assert asked == [("example/nli", "plain", "train[:10]")]


def test_a_gzipped_file_is_limited_by_what_it_unpacks_to(tmp_path):
    (file := tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"Hi.\n" * 1000))
    assert len(list(read_inputs(DataFile(file, file.name, most_bytes=4000), COLA).table.rows())) == 1000
    with pytest.raises(DataError, match="more than the limit"):
        read_inputs(DataFile(file, file.name, most_bytes=3999), COLA)


@pytest.mark.parametrize("delimiter", "\t,;")
def test_a_faulty_first_row_of_cola_is_not_taken_for_a_title(tmp_path, delimiter):
    rows = ["CoLA", "a|n/a||First.", *["a|1||Fine."] * 4]
    with pytest.raises(DataError, match="It has: a, n/a, First"):
        read(tmp_path, "\n".join(rows).replace("|", delimiter), task=COLA)

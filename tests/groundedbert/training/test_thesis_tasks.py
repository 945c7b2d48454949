import json
import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from groundedbert import GroundedBERT, Predictor
from groundedbert.checkpoints.config import Stage
from groundedbert.data.datasets.examples import Example, read_examples
from groundedbert.data.datasets.squad import Answer, Question, read_questions
from groundedbert.data.tables.sources import Layout
from groundedbert.errors import CheckpointError, DataError
from groundedbert.evaluation.any_task import evaluate_model
from groundedbert.evaluation.confusion import confusion_scores
from groundedbert.evaluation.spans import answer, best_span, span_scores
from groundedbert.tasks.builtin import ALL_TASKS, COLA, MRPC, RTE, SQUAD, SQUAD2, STSB
from groundedbert.text.tokenizer import Tokens
from groundedbert.text.windows import Window, windows
from groundedbert.training.finetune import TrainingData, finetune
from groundedbert.training.loop import Schedule
from groundedbert.training.start import FinetuneSettings, starting_model
from tests import tiny

STAGE = Stage(command="./manage.py finetune", data="Made up.")
FILLERS = ["car", "book", "park", "soup"]


@pytest.fixture(scope="module")
def grounded(tmp_path_factory, encoder_folder):
    tiny.grounded_model(encoder_folder("bert")).save_pretrained(folder := tmp_path_factory.mktemp("g") / "grounded")
    return str(folder)


@pytest.fixture(scope="module")
def tokenizer(architecture, encoder_folder):
    return tiny.grounded_model(encoder_folder(architecture)).tokenizer


@pytest.mark.parametrize(
    ("task", "content", "texts", "target"),
    [
        ("sst2", "sentence\tlabel\n) \t1\n", (") ",), (1, 0)),
        ("mrpc", '\ufeffQuality\t#1 ID\t#2 ID\t#1 String\t#2 String\n0\t1\t2\t" A\tB\n', ('" A', "B"), (0, 1)),
        ("qqp", "id\tquestion1\tquestion2\tis_duplicate\n7\tA?\t\t1\n", ("A?", ""), (1, 0)),
        ("qnli", "index\tquestion\tsentence\tlabel\n0\tA?\tB\tnot_entailment\n", ("A?", "B"), (0, 1)),
        ("rte", "index\tsentence1\tsentence2\tlabel\n0\tA\tB\tentailment\n", ("A", "B"), (1, 0)),
        ("stsb", "genre\tsentence1\tsentence2\tscore\nnews\tA\tB\t3.800\n", ("A", "B"), (3.8,)),
        ("stsb", "Sentence1;Sentence2;Score\nA;B;3,8\n", ("A", "B"), (3.8,)),
    ],
)
def test_each_glue_file_is_read_as_published(tmp_path, task, content, texts, target):
    (file := tmp_path / "train.tsv").write_text(content)
    assert read_examples(file, ALL_TASKS[task]) == [Example(texts, target)]


def test_numbered_entailment_labels_need_their_order_because_zero_is_usually_yes(tmp_path):
    (file := tmp_path / "rte.csv").write_text("sentence1,sentence2,label\nA,B,0\n")
    with pytest.raises(DataError, match="Give their order"):
        read_examples(file, RTE)
    assert read_examples(file, RTE, Layout(labels=RTE.label_names))[0].target == (1, 0)


@pytest.mark.parametrize("score", ["high", "nan", ""])
def test_a_score_that_is_no_number_is_named_with_its_line(tmp_path, score):
    (file := tmp_path / "sts.csv").write_text(f"sentence1,sentence2,score\nA,B,{score}\n")
    with pytest.raises(DataError, match=r"line 2: The score .* is not a number"):
        read_examples(file, STSB)


def test_f1_is_that_of_the_first_label():
    assert confusion_scores(MRPC, [[6, 2], [4, 88]]) == {"f1": pytest.approx(12 / 18, abs=1e-4), "accuracy": 0.94}


def squad_file(folder, answers):
    paragraph = {"context": "The dog ran.", "qas": [{"question": "Who ran?", "answers": answers}]}
    (file := folder / "squad.json").write_text(json.dumps({"data": [{"title": "Dogs", "paragraphs": [paragraph]}]}))
    return file


def test_squad_files_are_read_and_their_faults_named(tmp_path):
    good = read_questions(squad_file(tmp_path, [{"text": "dog", "answer_start": 4}]), SQUAD)
    assert good == [Question("Who ran?", "The dog ran.", (Answer("dog", 4),), "Dogs")]
    assert read_questions(squad_file(tmp_path, []), SQUAD2)[0].answers == ()
    for answers, cause in [
        ([], "question 1: It has no answer"),
        ([{"text": "dog", "answer_start": 5}], "does not have 'dog' at character 5"),
        ([{"text": "dog"}], "not in SQuAD's format"),
    ]:
        with pytest.raises(DataError, match=cause):
            read_questions(squad_file(tmp_path, answers), SQUAD)


@given(words=st.lists(st.sampled_from(FILLERS), min_size=1, max_size=150), data=st.data())
def test_every_word_of_a_passage_can_be_the_answer_in_some_window(tokenizer, words, data):
    place = data.draw(st.integers(0, len(words)))
    passage = " ".join([*words[:place], "dog", *words[place:]])
    start, found = passage.index("dog"), set()
    for window in windows(tokenizer, "who " * 40, passage):
        assert len(window.tokens) <= tiny.MAX_LENGTH
        first, last = window.locate(start, start + 3)
        if first:
            found.add(passage[window.offsets[first - window.first][0] : window.offsets[last - window.first][1]].strip())
            found.add(tokenizer.backend.decode(window.tokens.ids[first : last + 1]).strip())
    assert found == {"dog"}


def test_a_short_passage_is_the_ordinary_pair(tokenizer):
    (window,) = windows(tokenizer, "Who ran", "The dog ran")
    assert window.tokens == tokenizer.encode(("Who ran", "The dog ran"))


def test_one_window_with_an_answer_outweighs_those_with_none():
    def window(offset):
        return Window(Tokens([0] * 5, [0] * 5), 2, [(offset, offset + 1), (offset + 2, offset + 3)])

    empty = torch.tensor([[9, 9], [20, 20], [0, 0], [0, 0], [20, 20]])
    backwards = torch.tensor([[1, 1], [0, 0], [0, 4], [3, 2], [0, 0]])
    assert best_span([window(0)], [empty], may_abstain=True) == slice(0)
    assert best_span([window(0)], [empty], may_abstain=False) == slice(0, 1)
    assert best_span([window(0), window(10)], [empty, backwards], may_abstain=True) == slice(12, 13)


def test_span_scores_ignore_articles_and_reward_abstaining_only_where_it_is_right():
    answered = Question("?", "", (Answer("a big dog", 0), Answer("hound", 0)))
    scores = span_scores([answered] * 3 + [Question("?", "", ())] * 2, ["The Hound.", "dog", "", "", "dog"])
    assert scores == {"exact_match": 0.4, "f1": pytest.approx((2 + 2 / 3) / 5, abs=1e-4), "examples": 5}


def find_the_dog(count, seed, length=6):
    chance, questions = random.Random(seed), []
    for index in range(count):
        words = chance.choices(FILLERS, k=length)
        words[chance.randrange(length)] = "dog" if index % 3 else "car"
        passage = " ".join(words)
        questions.append(Question("who", passage, (Answer("dog", passage.index("dog")),) if index % 3 else ()))
    return questions


def test_a_span_head_learns_to_answer_and_to_abstain(grounded, tmp_path):
    settings = FinetuneSettings(Schedule(4, 16, 1e-2, dropout=False), grounded)
    finetune(TrainingData(SQUAD2, find_the_dog(200, 0)), settings, tmp_path / "out", STAGE)
    model = GroundedBERT.from_pretrained(tmp_path / "out")
    assert model.head.in_features == 32 + 8
    assert evaluate_model(model, find_the_dog(30, 1))["f1"] > 0.9
    assert set(answer(model, find_the_dog(30, 1))) == {"dog", ""}
    with pytest.raises(CheckpointError, match=r"SQuAD 2\.0, which has no verdicts"):
        Predictor.load(tmp_path / "out")


def test_a_score_head_learns_a_scale(grounded, tmp_path):
    examples = [Example((word, "we"), (float(score),)) for score, word in enumerate(FILLERS)] * 30
    settings = FinetuneSettings(Schedule(4, 16, 1e-2, dropout=False), grounded)
    config = finetune(TrainingData(STSB, examples), settings, tmp_path / "out", STAGE)
    assert config.scores["held-out slice of train"]["pearson"] > 0.95
    assert evaluate_model(GroundedBERT.from_pretrained(tmp_path / "out"), examples)["spearman"] > 0.99


def test_a_control_has_the_modules_size_but_none_of_its_learning(grounded):
    real, control = (
        starting_model(COLA, FinetuneSettings(Schedule(1, 1, 1), grounded, control=control), STAGE).grounding
        for control in (False, True)
    )
    for learned, random_ in zip(real.parameters(), control.parameters(), strict=True):
        assert learned.shape == random_.shape
        assert not torch.equal(learned, random_)
        assert not random_.requires_grad

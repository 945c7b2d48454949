"""The tasks that need no declaring: CoLA and MNLI, which have shipped models, and the rest of the thesis's."""

from groundedbert.tasks.task import Field, Label, Output, Task

COLA = Task(
    name="cola",
    title="Acceptability",
    question="Is this sentence acceptable English?",
    fields=(Field("sentence", ("text",), "An English sentence, or a paragraph"),),
    labels=(
        Label("acceptable", ("grammatical", "correct", "valid"), "This sentence is {}acceptable English."),
        Label(
            "unacceptable",
            ("not_acceptable", "ungrammatical", "incorrect", "invalid"),
            "This sentence is {}not acceptable English.",
        ),
    ),
    metric="mcc",
    first_label_is_one=True,
    examples=(
        ("The children were playing in the garden.",),
        ("She go to school every days.",),
        ("Who did you say that called?",),
    ),
)

MNLI = Task(
    name="mnli",
    title="Entailment",
    question="Does the premise entail the hypothesis?",
    fields=(
        Field("premise", ("sentence1",), "What is known to be true"),
        Field("hypothesis", ("sentence2",), "The claim to check against it"),
    ),
    labels=(
        Label("entailment", ("entails", "entailed"), "The hypothesis {}follows from the premise."),
        Label("neutral", (), "The premise {}leaves the hypothesis open."),
        Label("contradiction", ("contradicts", "contradictory"), "The hypothesis {}contradicts the premise."),
    ),
    metric="accuracy",
    examples=(
        ("A girl is riding a horse on the beach.", "A child is outdoors."),
        ("The museum is closed on Mondays.", "The museum is open every day."),
        ("Maria bought a new bicycle.", "She rides it to work."),
    ),
    unrelated_label="neutral",
)

TASKS = {task.name: task for task in (COLA, MNLI)}
"""The tasks that every site serves."""

_PAIR = Field("sentence1", ("#1 String", "premise")), Field("sentence2", ("#2 String", "hypothesis"))
_READING = Field("question"), Field("context")

SST2 = Task(
    name="sst2",
    title="SST-2",
    question="Is this review positive?",
    fields=(Field("sentence", ("text",)),),
    labels=(
        Label("positive", claim="This review is {}positive."),
        Label("negative", claim="This review is {}negative."),
    ),
    metric="accuracy",
    first_label_is_one=True,
    needs_words=False,
)
MRPC = Task(
    name="mrpc",
    title="MRPC",
    question="Do these sentences say the same?",
    fields=_PAIR,
    labels=(
        Label("equivalent", claim="These sentences {}say the same."),
        Label("not_equivalent", claim="These sentences {}say different things."),
    ),
    metric="f1",
    label_columns=("quality",),
    first_label_is_one=True,
)
QQP = Task(
    name="qqp",
    title="QQP",
    question="Do these questions ask the same?",
    fields=(Field("question1", ("sentence1",)), Field("question2", ("sentence2",))),
    labels=(
        Label("duplicate", claim="These questions {}ask the same."),
        Label("not_duplicate", claim="These questions {}ask different things."),
    ),
    metric="f1",
    label_columns=("is_duplicate",),
    first_label_is_one=True,
    needs_words=False,
)
STSB = Task(
    name="stsb",
    title="STS-B",
    question="How alike are these sentences, from 0 to 5?",
    fields=_PAIR,
    metric="pearson",
    output=Output.SCORE,
    label_columns=("score",),
)
QNLI = Task(
    name="qnli",
    title="QNLI",
    question="Does the sentence answer the question?",
    fields=(Field("question"), Field("sentence")),
    labels=(
        Label("entailment", claim="The sentence {}answers the question."),
        Label("not_entailment", claim="The sentence {}does not answer the question."),
    ),
    metric="accuracy",
)
RTE = Task(
    name="rte",
    title="RTE",
    question="Does the first sentence entail the second?",
    fields=_PAIR,
    labels=(
        Label("entailment", claim="The second sentence {}follows from the first."),
        Label("not_entailment", claim="The second sentence {}does not follow from the first."),
    ),
    metric="accuracy",
)
SQUAD = Task(
    name="squad",
    title="SQuAD 1.1",
    question="Which words of the passage answer the question?",
    fields=_READING,
    metric="f1",
    output=Output.SPAN,
)
SQUAD2 = Task(
    name="squad2",
    title="SQuAD 2.0",
    question="Which words of the passage, if any, answer the question?",
    fields=_READING,
    metric="f1",
    output=Output.SPAN,
    may_abstain=True,
)

ALL_TASKS = TASKS | {task.name: task for task in (SST2, MRPC, QQP, STSB, QNLI, RTE, SQUAD, SQUAD2)}

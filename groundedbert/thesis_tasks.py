"""The rest of the thesis's tasks, which can be trained and scored but are not served."""

from groundedbert.tasks import TASKS, Field, Kind, Label, Task

_PAIR = Field("sentence1", ("#1 String", "premise")), Field("sentence2", ("#2 String", "hypothesis"))
_READING = Field("question"), Field("context")
_ENTAILMENT = Label("entailment"), Label("not_entailment")

SST2 = Task(
    name="sst2",
    title="SST-2",
    question="Is this review positive?",
    fields=(Field("sentence", ("text",)),),
    labels=(Label("positive"), Label("negative")),
    metric="accuracy",
    first_label_is_one=True,
    needs_words=False,
)
MRPC = Task(
    name="mrpc",
    title="MRPC",
    question="Do these sentences say the same?",
    fields=_PAIR,
    labels=(Label("equivalent"), Label("not_equivalent")),
    metric="f1",
    label_columns=("quality",),
    first_label_is_one=True,
)
QQP = Task(
    name="qqp",
    title="QQP",
    question="Do these questions ask the same?",
    fields=(Field("question1", ("sentence1",)), Field("question2", ("sentence2",))),
    labels=(Label("duplicate"), Label("not_duplicate")),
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
    kind=Kind.SCORE,
    label_columns=("score",),
)
QNLI = Task(
    name="qnli",
    title="QNLI",
    question="Does the sentence answer the question?",
    fields=(Field("question"), Field("sentence")),
    labels=_ENTAILMENT,
    metric="accuracy",
)
RTE = Task(
    name="rte",
    title="RTE",
    question="Does the first sentence entail the second?",
    fields=_PAIR,
    labels=_ENTAILMENT,
    metric="accuracy",
)
SQUAD = Task(
    name="squad",
    title="SQuAD 1.1",
    question="Which words of the passage answer the question?",
    fields=_READING,
    metric="f1",
    kind=Kind.SPAN,
)
SQUAD2 = Task(
    name="squad2",
    title="SQuAD 2.0",
    question="Which words of the passage, if any, answer the question?",
    fields=_READING,
    metric="f1",
    kind=Kind.SPAN,
    may_abstain=True,
)

ALL_TASKS = TASKS | {task.name: task for task in (SST2, MRPC, QQP, STSB, QNLI, RTE, SQUAD, SQUAD2)}

"""The first rows of a scored file, which its page shows so that the visitor sees what was judged."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.files.base import ContentFile
from django.utils.text import Truncator

from groundedbert.data.tables.sources import TaskTable
from groundedbert.kinds.classifier.scoring import ScoredRow
from inference.models import FileJob
from inference.storage import shared_files

_ROWS = 5
_CHARACTERS = 200


class Preview:
    def __init__(self, inputs: TaskTable) -> None:
        self._inputs = inputs
        self._rows: list[dict[str, Any]] = []

    def watch(self, scored: Iterable[ScoredRow]) -> Iterator[ScoredRow]:
        """Passes every row on, and notes the first ones."""
        for item in scored:
            if len(self._rows) < _ROWS:
                texts = [Truncator(text).chars(_CHARACTERS) for text in self._inputs.texts(item.row)]
                label = item.verdict.label if item.verdict else ""
                self._rows.append({"line": item.row.line, "texts": texts, "label": label, "error": item.error})
            yield item

    def store(self, job: FileJob) -> None:
        content = json.dumps({"source": self._inputs.describe(), "rows": self._rows}, ensure_ascii=False)
        shared_files.put(job.preview, ContentFile(content.encode(errors="replace")))


def load_preview(job: FileJob) -> dict[str, Any] | None:
    try:
        with shared_files.open_file(job.preview) as file:
            return dict(json.load(file))
    except FileNotFoundError:
        return None

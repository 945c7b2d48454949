"""The Hugging Face and TEI routes cut an overlong input by default. Their bodies have no place to say so."""

from collections.abc import Iterable
from typing import Any

from inference.web.api.parsing import option

TRUNCATED_HEADER = "X-Truncated"


def may_truncate(options: dict[str, Any], name: str) -> bool:
    return option(options, name, bool) is not False


def truncation_headers(were_cut: Iterable[bool]) -> dict[str, str]:
    """From whether each input was cut. `InferenceClient` hides headers from its caller, but it logs X-HF-Warning."""
    indices = ", ".join(str(index) for index, was_cut in enumerate(were_cut) if was_cut)
    warning = f"truncated; The end of a text was cut to fit the model. Inputs that were cut, counted from 0: {indices}."
    return {TRUNCATED_HEADER: "true", "X-HF-Warning": warning} if indices else {}

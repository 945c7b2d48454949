"""The options that say how a table is laid out, for every form that takes one."""

from typing import Any

from django import forms
from django.core.validators import ProhibitNullCharactersValidator

from groundedbert.data.tables.table import SHEET_HEIGHT
from groundedbert.text.lists import split_commas


class NamesField(forms.Field):
    """Names separated by commas, or a JSON list of them."""

    def to_python(self, value: Any) -> list[str]:
        text = ",".join(map(str, value)) if isinstance(value, list) else str(value or "")
        ProhibitNullCharactersValidator()(text)
        return list(split_commas(text))


class LayoutForm(forms.Form):
    """Its fields have the names of the fields of `Layout`, which is made from them."""

    columns = NamesField(required=False, help_text="If they have other names: the text columns, then the gold label's.")
    header_row = forms.IntegerField(
        required=False,
        min_value=0,
        max_value=SHEET_HEIGHT,
        help_text="If notes stand above the header: its row. With 0 there is none, and the columns are A, B, C, …",
    )
    sheet = forms.CharField(required=False, max_length=100, help_text="If several sheets have such a table: its name.")
    labels = NamesField(required=False, help_text="If the gold labels are numbers: what 0, 1, … mean.")

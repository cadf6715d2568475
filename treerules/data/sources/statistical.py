"""The files of SPSS, Stata and SAS, through pyreadstat."""

import io
from collections.abc import Mapping
from functools import cache
from typing import Any

from treerules.data import arrow
from treerules.data.batch import Batch
from treerules.data.origin import Origin
from treerules.data.sources.files import File
from treerules.errors import TreerulesError
from treerules.feedback import option
from treerules.model.schema import value_text


def read_file(file: File, encoding: str | None) -> Batch:
    """The whole file. Values that it declares missing are missing, and its labels name its numbers."""
    try:
        import pyreadstat
    except ImportError:
        raise TreerulesError(
            f"{file.label} is a file of SPSS, Stata or SAS, which needs a reader. "
            'In a clone of treerules, run: pip install ".[stats]"'
        ) from None
    options: dict[str, Any] = {"output_format": "dict"} | ({"encoding": encoding} if encoding else {})
    if file.format == "sav":
        options["user_missing"] = True
    try:
        with file.binary() as stream:
            columns, meta = getattr(pyreadstat, f"read_{file.format}")(io.BytesIO(stream.read()), **options)
        labels = {**meta.variable_value_labels, **_catalog_labels(file, meta)}
    except TreerulesError:
        raise
    except Exception as error:  # Its errors have no common base.
        raise TreerulesError(
            f"Cannot read {file.label}: {str(error).rstrip('.')}. Save it again or, if its text is "
            f"the cause, name its {option('encoding')}."
        ) from error
    names, ranges = list(columns), meta.missing_ranges
    codes = {name: _codes(ranges[name], [*columns[name], *labels.get(name, ())]) for name in ranges}

    def values(position: int) -> list[Any]:
        missing = {*codes.get(names[position], ())}
        return [None if value in missing or value != value else value for value in columns[names[position]]]

    @cache
    def raw(position: int) -> Any:
        own = labels.get(names[position], {})
        return arrow.from_values(
            [own.get(value, value) if isinstance(value, str) else value for value in values(position)]
        )

    def shown(position: int) -> Any:
        own, stored = labels.get(names[position], {}), columns[names[position]]
        return arrow.from_values([None if value != value else own.get(value, value) for value in stored])

    origin = Origin(
        file.label,
        names,
        value_labels={name: _numbered(own) for name, own in labels.items()},
        missing_codes=codes,
        ordinal={name for name, measure in meta.variable_measure.items() if measure == "ordinal"},
    )
    return Batch(origin, range(1, len(columns[names[0]]) + 1), raw, shown=shown)


def _codes(ranges: list[dict[str, Any]], values: list[Any]) -> list[Any]:
    """The single codes, and those of the values that lie in a range of them."""
    present = {value for value in values if value is not None and value == value}
    inside = {value for span in ranges for value in present if span["lo"] <= value <= span["hi"]}
    return sorted(inside | {span["lo"] for span in ranges if span["lo"] == span["hi"]})


def _numbered(labels: Mapping[Any, str]) -> dict[float, str]:
    return {
        value: label or value_text(value) for value, label in labels.items() if not isinstance(value, str)
    }


def _catalog_labels(file: File, meta: Any) -> dict[str, Any]:
    """SAS keeps labels in a catalog beside the file: one of the same name, or else formats.sas7bcat."""
    import pyreadstat

    paths = (file.path.with_suffix(".sas7bcat"), file.path.with_name("formats.sas7bcat"))
    if file.format != "sas7bdat" or (path := next((path for path in paths if path.is_file()), None)) is None:
        return {}
    formats = pyreadstat.read_sas7bcat(path, output_format="dict")[1].value_labels
    return {name: formats[format] for name, format in meta.variable_to_label.items() if format in formats}

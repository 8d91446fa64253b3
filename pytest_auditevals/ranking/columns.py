"""How cells become scores, labels, names and times. What cannot be read for certain is refused."""

import re
from collections.abc import Sequence

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.text import INVISIBLE, ODD_SPACES
from pytest_auditevals.ranking.source import Column, ScoreTable

_SAMPLE = 10_000
_PADDING = " \t"
_WHOLE = re.compile(r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
_FRACTIONAL = re.compile(r"FLOAT|DOUBLE|DECIMAL\([\d, ]+\)")
# "1,234" is left out: it may be a thousand and more.
_DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?\d*,\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?(0|[1-9]\d{0,2}(\.\d{3})*)")
_GROUPED_REMEDY = "Save the numbers without grouping, or with decimal commas."
_ROUNDED_ID = r"\d([.,]\d+)?[eE]\+\d+"

_YEAR_FIRST = r"\d{4}[-/]\d\d?[-/]\d\d?([T ]\d\d?:\d\d(:\d\d(\.\d+)?)?)?"
_OFFSET = r" ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
_DATE_ORDERS = {
    "day first": ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y"),
    "month first": ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y", "%b %d, %Y", "%B %d, %Y"),
}
_TIME_REMEDY = (
    "Write it as 2024-01-31 or 2024-01-31 09:30, or give the time format, such as '%d/%m/%Y %H:%M'."
)


def is_numeric(source: ScoreTable, name: str) -> bool:
    return is_whole(source, name) or bool(_FRACTIONAL.fullmatch(source.type(name)))


def is_whole(source: ScoreTable, name: str) -> bool:
    return bool(_WHOLE.fullmatch(source.type(name)))


def score_column(source: ScoreTable, name: str) -> Column:
    remedy = "A score is a finite number, such as 0.25. Score the row, or remove it."
    if is_numeric(source, name):
        number = f"{source.cell(name)}::DOUBLE"
    elif any(_DECIMAL_COMMA.fullmatch(cell) for cell in _sample(source, name)):
        # A point beside decimal commas may group thousands, so it must not be read as a number.
        number = f"try_cast(translate({source.cell(name)}::VARCHAR, ',.', '.!') AS DOUBLE)"
        remedy = "A score is a finite number, and this column has decimal commas, such as 0,25."
    else:
        _refuse_grouped_thousands(source, name)
        number = f"try_cast({source.cell(name)}::VARCHAR AS DOUBLE)"
    # Adding number × 0 keeps a finite number, and makes NaN of the others.
    return Column(name, f"nullif({number} + {number} * 0, 'nan'::DOUBLE)", remedy)


def _refuse_grouped_thousands(source: ScoreTable, name: str) -> None:
    """Where cells end in semicolons, 1.200 beside 900 is as likely to be the higher score as the lower."""
    sample = _sample(source, name) if source.delimiter == ";" else []
    if {"." in cell for cell in sample} == {True, False} and all(map(_GROUPED.fullmatch, sample)):
        start = source.find(name, f"contains({source.cell(name)}, '.')")[0]
        raise InputError(f"{start}, which is ambiguous: the point may group thousands. {_GROUPED_REMEDY}")


def label_column(source: ScoreTable, name: str) -> Column:
    cell = source.cell(name)
    if source.type(name) == "BOOLEAN":
        sql = cell
    elif is_numeric(source, name):
        sql = f"CASE {cell} WHEN 0 THEN false WHEN 1 THEN true END"
    else:
        word = f"regexp_replace(lower({_text(source, name)}), '^([01])[.,]0+$', '\\1')"
        sql = (
            f"CASE {cell}::VARCHAR WHEN '0' THEN false WHEN '1' THEN true "
            f"ELSE CASE WHEN {word} IN ('0', 'false', 'no', 'f', 'n') THEN false "
            f"WHEN {word} IN ('1', 'true', 'yes', 't', 'y') THEN true END END"
        )
    return Column(name, sql, "A label is 1 or 0, true or false, or yes or no. Label the row, or remove it.")


def as_written(source: ScoreTable, name: str) -> str:
    """The cell as text, with any space around it."""
    cell = f"{source.cell(name)}::VARCHAR"
    if _FRACTIONAL.fullmatch(source.type(name)):  # pandas stores whole numbers so, once one is missing.
        return f"nullif(regexp_replace({cell}, '\\.0+$', ''), 'nan')"
    return cell


def name_column(source: ScoreTable, name: str) -> Column:
    """A segment or a split, as text."""
    sql = f"nullif({_trimmed(as_written(source, name))}, '')"
    return Column(name, sql, "Fill it in, or remove the row.")


def id_column(source: ScoreTable, name: str) -> Column:
    """An account, a ring or a group, as text."""
    remedy = "Every row needs an id, with all its digits. Export the column as text, or remove the row."
    return Column(name, read_id(as_written(source, name)), remedy)


def read_id(written: str) -> str:
    """Programs that take an id for a number spoil it: 42.0 can be mended, and 4.2E+15 cannot."""
    text = f"nullif({_trimmed(written)}, '')"
    odd = f"{written} = '' OR contains({written}, '.') OR contains({written}, '+') OR {_untidy(written)}"
    return (
        f"CASE WHEN NOT ({odd}) THEN {written} "
        f"WHEN NOT regexp_full_match({text}, '{_ROUNDED_ID}') "
        f"THEN regexp_replace({text}, '^(\\d+)\\.0$', '\\1') END"
    )


def time_column(source: ScoreTable, name: str, time_format: str | None, notes: list[str]) -> Column:
    """The time on the clock: as written, or in the database's time zone where the cell has an offset."""
    cell, text, kind = source.cell(name), _text(source, name), source.type(name)
    zoned = False
    if kind == "DATE" or kind.startswith("TIMESTAMP"):
        zoned = "ZONE" in kind or "TZ" in kind
        sql = f"CASE WHEN isfinite({cell}) THEN {cell}::TIMESTAMP END"
    elif time_format == "unix":
        zoned = True
        seconds = f"try_cast({text} AS DOUBLE)"  # The limits keep out milliseconds and dates like 20240131.
        sql = f"CASE WHEN {seconds} BETWEEN 1e8 AND 1e10 THEN to_timestamp({seconds})::TIMESTAMP END"
    elif time_format:
        zoned = "%z" in time_format.lower()
        sql = _by_format(source, text, time_format)
    elif not (sample := _sample(source, name)) or re.match(_YEAR_FIRST, sample[0]):
        zoned = any(re.fullmatch(_YEAR_FIRST + _OFFSET, each) for each in sample)
        sql = _year_first(f"{cell}::VARCHAR", text)
    else:
        sql = _by_order(source, name, notes)
    if zoned:
        [(zone,)] = source.database.fetch("SELECT current_setting('TimeZone')")
        notes.append(f"The times in {name!r} carry a time zone. Days begin at midnight in {zone}.")
    return Column(name, sql, _TIME_REMEDY)


def _year_first(cell: str, text: str) -> str:
    # DuckDB's own cast would take 01-02-03 for the year 1 and overlook a PM, so the shape is checked first.
    return (
        f"CASE WHEN {cell} LIKE '____-__-_____:__:__' OR {cell} LIKE '____-__-__' "
        f"THEN try_cast({cell} AS TIMESTAMP) "
        f"WHEN regexp_full_match({text}, '{_YEAR_FIRST}') THEN try_cast({text} AS TIMESTAMP) "
        f"WHEN regexp_full_match({text}, '{_YEAR_FIRST}{_OFFSET}') "
        f"THEN try_cast(regexp_replace({text}, ' ([+-])', '\\1') AS TIMESTAMPTZ)::TIMESTAMP END"
    )


def _by_format(source: ScoreTable, text: str, time_format: str) -> str:
    remedy = "Use one such as '%d/%m/%Y %H:%M', or 'unix'."
    given = set(re.findall(r"%-?(\w)", time_format))
    if not (given & set("Yy") and ((given & set("mbB") and "d" in given) or "j" in given)):
        raise InputError(f"The time format {time_format!r} gives no whole date. {remedy}")
    source.database.fetch("SET VARIABLE time_format = ?", time_format)
    if problem := source.database.objection("SELECT try_strptime('', getvariable('time_format'))"):
        raise InputError(f"The time format {time_format!r} cannot be used ({problem}). {remedy}")
    return _in_living_memory(f"try_strptime({text}, getvariable('time_format'))::TIMESTAMP")


def _by_order(source: ScoreTable, name: str, notes: list[str]) -> str:
    """Day first or month first, whichever alone fits the whole column."""
    readings = {order: _by_spellings(source, name, days) for order, days in _DATE_ORDERS.items()}
    counts = ", ".join(f"count({sql})" for sql in readings.values())
    [(day_first, month_first)] = source.fetch(
        f"SELECT {counts} FROM (SELECT DISTINCT {source.cell(name)} FROM {source.view})"
    )
    if day_first == month_first and (unsure := source.find(name, " <> ".join(readings.values()))):
        raise InputError(
            f"{unsure[0]}, which is ambiguous: the day or the month may be first. {_TIME_REMEDY}"
        )
    order = "day first" if day_first >= month_first else "month first"
    notes.append(f"The dates in {name!r} were read {order}, the only order that fits them all.")
    return readings[order]


def _by_spellings(source: ScoreTable, name: str, days: Sequence[str]) -> str:
    """Each spelling that fails costs time in every row, so those that fit the first cell are tried first."""
    formats = [day + clock for day in days for clock in _CLOCKS]
    tries = ", ".join(f"try_strptime($1, '{each}') IS NULL" for each in formats)
    [failed] = source.database.fetch(f"SELECT {tries}", _sample(source, name)[0])
    ordered = [each for _, each in sorted(zip(failed, formats, strict=True))]
    return _in_living_memory(f"try_strptime({_text(source, name)}, {ordered})")


def _in_living_memory(time: str) -> str:
    """%Y also takes a year of two digits, and a word such as 'epoch' becomes the first day of 1900."""
    return f"CASE WHEN {time} BETWEEN '1900-01-02' AND '9999-01-01' THEN {time} END"


def _text(source: ScoreTable, name: str) -> str:
    return _trimmed(f"{source.cell(name)}::VARCHAR")


def _trimmed(cell: str) -> str:
    """Without space around it or invisible characters, and with one way to write each accented letter."""
    seen = f"translate(nfc_normalize({cell}), '{ODD_SPACES}{INVISIBLE}', '{' ' * len(ODD_SPACES)}')"
    return f"CASE WHEN {_untidy(cell)} THEN trim({seen}, '{_PADDING}') ELSE {cell} END"


def _untidy(cell: str) -> str:
    """Trimming is slow, and only a cell that is padded or not ASCII can need it."""
    padded = " OR ".join(f"prefix({cell}, '{each}') OR suffix({cell}, '{each}')" for each in _PADDING)
    return f"{padded} OR strlen({cell}) != length({cell})"


def _sample(source: ScoreTable, name: str) -> list[str]:
    text = _text(source, name)
    return [
        cell
        for (cell,) in source.fetch(f"SELECT {text} FROM {source.view} WHERE {text} <> '' LIMIT {_SAMPLE}")
    ]

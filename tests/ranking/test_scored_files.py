import os
import subprocess
import sys

import pandas as pd
import pytest

from pytest_auditevals.ranking import source

HEADER = "time,account,score,label\n"
CLEAN = HEADER + (
    "2024-01-13 09:00:00,Zoë,0.9,1\n"
    "2024-01-13 10:00:00,0042,0.8,0\n"
    "2024-01-13 23:30:00,42,0.25,1\n"
    "2024-01-14 00:30:00,N/A,0.5,0\n"
    "2024-01-14 08:00:00,Zoë,0.1,1\n"
    "2024-01-14 09:00:00,Zoë,0.7,0\n"
)
OPTIONS = ["--unit=account", "--time=time", "--score=score", "--label=label", "--budget=2", "--json"]


def by_day(result):
    return [(row["day"], row["units"], row["positives"], row["hits"]) for row in result["per_day"]]


EXPECTED = [("2024-01-13", 3, 2, 1), ("2024-01-14", 2, 1, 1)]


@pytest.fixture
def alerts(auditevals, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(content, *options, name="rows.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_parquet()
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return auditevals("alerts", name, *OPTIONS, *options)

    return run


def dated(spelling):
    return CLEAN.replace("2024-01-13", spelling.format(13)).replace("2024-01-14", spelling.format(14))


SAVED = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 3),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "title and empty rows": "Scores for January\n\n" + CLEAN.replace("1\n", "1\n,,,\n\n"),
    "empty rows": CLEAN + ",,,\n  \n",
    "spaces": CLEAN.replace(",", " , "),
    "no-break spaces": CLEAN.replace("Zoë,0.1", "Zoë\xa0A\u200b,0.1").replace("Zoë,0.7", "Zoë A,0.7"),
    "accents written two ways": CLEAN.replace("Zoë,0.7", "Zoe\u0308,0.7"),
    "typed header": CLEAN.replace(HEADER, "Time,ACCOUNT,Score ,Label\n"),
    "index of pandas": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "words for labels": CLEAN.replace(",1\n", ",TRUE\n").replace(",0\n", ",0.0\n"),
    "an id as a fraction": CLEAN.replace("0042", "7") + "2024-01-13,7.0,0.1,0\n",
    "day first": dated("{}.01.2024"),
    "month first": dated("1/{}/2024"),
    "slashes": dated("2024/01/{}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(alerts, way):
    assert by_day(alerts(SAVED[way]).json) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.8", "", "rows.csv:3: the column 'score' is blank"),
        ("0.8", "high", "rows.csv:3: the column 'score' holds 'high'"),
        ("0.8", "NaN", "rows.csv:3: the column 'score' holds 'NaN'"),
        ("0.8", "inf", "rows.csv:3: the column 'score' holds 'inf'"),
        ("0.8", '"1,234"', "rows.csv:3: the column 'score' holds '1,234'"),
        ("0.8", '"0,8"', "rows.csv:2: the column 'score' holds '0.9'"),
        ("0.8", "0,8", "rows.csv:3: has more cells than the header"),
        ("0.8,0", "0.8", "rows.csv:3: the column 'label' is blank"),
        ("0.8,0", "0.8,2", "rows.csv:3: the column 'label' holds '2'"),
        ("0042,0.8,0\n", '"00\n42",0.8,0\n\n2024-01-13,,1,1\n', "rows.csv:6: the column 'account' is blank"),
        ("0042", "4.00012E+15", "rows.csv:3: the column 'account' holds '4.00012E+15'"),
        ("0042", '"0042', "rows.csv:3: a quote is not closed"),
        ("2024-01-13 10:00:00", "01-02-03", "rows.csv:3: the column 'time' holds '01-02-03'"),
        ("2024-01-13 10", "2024-02-30 10", "rows.csv:3: the column 'time' holds '2024-02-30"),
        ("score", "scores", "rows.csv:1: there is no column 'score'. Did you mean 'scores'?"),
        ("label", "label,score", "rows.csv:1: the column 'score' is there twice"),
        (",1\n", ",0\n", "by the column 'label', no account is positive"),
        (CLEAN, HEADER, "rows.csv: has a header and no rows"),
        (CLEAN, HEADER + ",,,\n", "rows.csv: has a header and no rows"),
        (HEADER, "2024-01-13,7,1,1\n" + HEADER, "rows.csv:1: this row is above the header"),
        (CLEAN, "", "rows.csv: is empty"),
        (CLEAN, "PAR1 and no more", "Export it again as Parquet"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_is_named(alerts, old, new, message):
    printed = alerts(CLEAN.replace(old, new))
    assert (printed.status, printed.out) == (2, "")
    assert message in printed.err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--budget=0", "1 or more"),
        ("--score=label", "both score and label"),
        ("--timezone=Mars", "'Mars' is no time zone"),
        ("--time-format=%d/%m", "gives no whole date"),
        ("--time-format=%Y-%m-%d %Q", "time format"),
        ("--time-format=%d/%m/%Y", "rows.csv:2: the column 'time' holds '2024-01-13 09:00:00'"),
    ],
)
def test_a_bad_option_is_named(alerts, option, message):
    printed = alerts(CLEAN, option)
    assert printed.status == 2
    assert message in printed.err


def test_an_id_written_two_ways_is_one_account_in_each_segment(alerts):
    content = (
        "time,account,other,score,label,channel\n"
        "2024-01-13,7,8,0.9,0,card\n"
        "2024-01-13,9, 7,0.1,0,card\n"
        "2024-01-13,7.0,9,0.2,1,wire\n"
    )
    found = alerts(content, "--unit=other", "--segment=channel").json
    assert by_day(found) == [("2024-01-13", 3, 2, 1)]
    at = {"budget": "2", "days": "all", "seed": "score"}
    units = [
        each for each in found["figures"] if each["metric"] == "units" and at.items() <= each["where"].items()
    ]
    assert {each["where"]["segment"]: each["value"] for each in units} == {"all": 3, "card": 3, "wire": 2}


def test_an_ambiguous_date_needs_a_format(alerts):
    content = HEADER + "01/01/2024,a,1,1\n02/01/2024,b,1,0\n"
    assert "rows.csv:3: the column 'time' holds '02/01/2024', which is ambiguous" in alerts(content).err
    assert by_day(alerts(content, "--time-format=%m/%d/%Y").json)[1][0] == "2024-02-01"


def test_unix_seconds_are_read_on_request(alerts):
    content = HEADER + "1705188600,a,1,1\n1705192200,b,1,0\n"
    assert "rows.csv:2: the column 'time'" in alerts(content).err
    assert [day for day, *_ in by_day(alerts(content, "--time-format=unix").json)] == [
        "2024-01-13",
        "2024-01-14",
    ]


def test_bad_cells_in_parquet_are_named_by_row_and_counted(alerts):
    rows = pd.DataFrame({"time": pd.Timestamp("2024-01-01"), "account": range(20), "label": [0, 1] * 10})
    printed = alerts(rows.assign(score=[0.5] * 12 + [None] * 8), name="rows.parquet")
    assert "rows.parquet, data row 13: the column 'score' is blank" in printed.err
    assert "has 8 such cells" in printed.err


def test_a_csv_too_large_to_copy_is_read_where_it_lies(alerts, monkeypatch):
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 100)
    assert by_day(alerts("Scores\n\n" + CLEAN).json) == EXPECTED
    assert "rows.csv, data row 2: the column 'score' holds 'x'" in alerts(CLEAN.replace("0.8", "x")).err
    assert "data row 2: the column 'account' is blank" in alerts(CLEAN.replace("0042", " ")).err
    assert "Line: 3" in alerts(CLEAN.replace("0.8", "0,8")).err
    assert "as CSV in UTF-8" in alerts(CLEAN.encode("utf-16")).err


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_names_and_paths_stay_text(auditevals, tmp_path, form):
    names = {"unit": 'Owner\'s "id"; --', "time": "select", "score": "$1 ? {x}", "label": "a.b"}
    rows = pd.DataFrame(
        [["a", "2024-01-01", 0.9, 1], ["b", "2024-01-01", 0.1, 0]], columns=list(names.values())
    )
    folder = tmp_path / "a.b=0"
    folder.mkdir()
    path = folder / f"it's [1]*?.{form}"
    getattr(rows, f"to_{form}")(path)
    getattr(rows.assign(**{"a.b": [0, 1]}), f"to_{form}")(folder / f"it's 1xy.{form}")
    options = [f"--{option}={name}" for option, name in names.items()]
    assert auditevals("alerts", path, *options, "--budget=1", "--json").json["lift"] == 2


def test_days_begin_in_the_zone_that_is_asked_for(alerts):
    content = HEADER + "2024-01-13T23:30:00-05:00,a,1,1\n2024-01-14 04:40:00Z,b,1,0\n"
    stamped = pd.DataFrame(
        {"time": pd.Timestamp("2024-01-13 23:30-05:00"), "account": [1, 2], "score": 1, "label": [0, 1]}
    )
    for each in content, stamped:
        assert by_day(alerts(each).json) == [("2024-01-14", 2, 1, 1)]
        local = alerts(each, "--timezone=America/New_York").json
        assert by_day(local) == [("2024-01-13", 2, 1, 1)]
        assert "midnight in America/New_York" in local["notes"][0]
    assert by_day(alerts(CLEAN, "--timezone=Asia/Tokyo").json) == EXPECTED


def in_a_process(code, *arguments, **environment):
    code = f"import sys; {code}; from pytest_auditevals.cli.main import main; main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_the_zone_of_the_machine_changes_nothing(alerts):
    here = alerts(CLEAN.replace(":00,", ":00Z,"))
    assert by_day(here.json) == EXPECTED
    assert in_a_process("pass", "alerts", "rows.csv", *OPTIONS, TZ="Pacific/Kiritimati").stdout == here.out


@pytest.mark.parametrize("library", ["duckdb", "sklearn"])
def test_a_missing_library_says_what_to_install(library):
    ended = in_a_process(f"sys.modules[{library!r}] = None", "scores", "rows.csv", "--score=s", "--label=l")
    assert ended.returncode == 2
    assert "needs the 'scores' extra" in ended.stderr


def test_a_point_that_may_group_thousands_is_refused(alerts):
    content = HEADER + "2024-01-13,a,900,0\n2024-01-13,b,1.200,1\n"
    assert alerts(content).status == 0
    assert (
        "rows.csv:3: the column 'score' holds '1.200', which is ambiguous"
        in alerts(content.replace(",", ";")).err
    )

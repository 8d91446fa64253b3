"""Time `auditevals alerts` against sorting and grouping in pandas, on generated payments.

    python benchmarks/alerts.py --rows 20000000
    python benchmarks/alerts.py --rows 180000000 --no-pandas

Each contender is a process of its own, timed from start to exit. The data is deleted afterwards.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUDGET = 50
DAYS = 30
ROWS_PER_ACCOUNT = 85


def generate(path: Path, rows: int, text_ids: bool) -> None:
    import duckdb

    accounts = max(rows // ROWS_PER_ACCOUNT, 1)

    def account(salt: int) -> str:
        number = f"(hash(i * 5 + {salt}) % {accounts})::BIGINT"
        return f"printf('8%08X', {number})" if text_ids else number

    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(
        f"""SELECT {account(0)} AS sender, {account(1)} AS receiver,
            TIMESTAMP '2024-01-01' + to_seconds(hash(i * 5 + 2) % {DAYS * 86400}) AS time,
            (hash(i * 5 + 3) % 1000 = 0)::INTEGER AS label,
            (hash(i * 5 + 4) % 1000000007) / 1000000007 * (0.999 + 0.001 * label) AS score
        FROM range({rows}) AS made(i)"""
    ).create_view("payments")
    duckdb.execute(f"COPY payments TO ? (FORMAT {path.suffix[1:]})", [str(path)])


def with_pandas(path: Path, units: list[str]) -> None:
    import pandas as pd

    columns = [*units, "time", "score", "label"]
    if path.suffix == ".csv":
        rows = pd.read_csv(path, usecols=columns, parse_dates=["time"])
    else:
        rows = pd.read_parquet(path, columns=columns)
    rows["day"] = rows["time"].dt.floor("D")
    rows = pd.concat([rows[[unit, "day", "score", "label"]].rename(columns={unit: "unit"}) for unit in units])
    days = rows.groupby(["day", "unit"], as_index=False)[["score", "label"]].max()
    top = days.sort_values(["day", "score"], ascending=[True, False]).groupby("day").head(BUDGET)
    print(json.dumps({"precision": top["label"].mean(), "recall": top["label"].sum() / days["label"].sum()}))


def run(name: str, command: list[str]) -> tuple[float, str]:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        sys.exit(f"{name} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(
        f"{name:11}{seconds:7.1f} s {usage.ru_utime + usage.ru_stime:7.1f} s of CPU {peak:6.2f} GB",
        flush=True,
    )
    return seconds, printed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--sender-only", action="store_true", help="one unit column instead of two")
    parser.add_argument("--text-ids", action="store_true", help="accounts such as 80001A2B, not numbers")
    parser.add_argument("--no-pandas", action="store_true")
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    units = ["sender"] if options.sender_only else ["sender", "receiver"]
    if options.step:
        step, path = options.step[0], Path(options.step[1])
        return (
            generate(path, options.rows, options.text_ids) if step == "generate" else with_pandas(path, units)
        )
    with tempfile.TemporaryDirectory() as folder:
        file = str(Path(folder, f"payments.{options.format}"))
        again = [sys.executable, *sys.argv, "--step"]
        subprocess.run([*again, "generate", file], check=True)
        command = [str(Path(sys.executable).with_name("auditevals")), "alerts", file, "--json"]
        command += [f"--unit={unit}" for unit in units]
        command += ["--time=time", "--score=score", "--label=label", f"--budget={BUDGET}"]
        ours, printed = run("auditevals", command)
        if not options.no_pandas:
            theirs, expected = run("pandas", [*again, "pandas", file])
            found, reference = json.loads(printed), json.loads(expected)
            # pandas breaks a tie at the cut by row order, so it need only lie between our two cases.
            low, high = found["precision_worst_case"], found["precision_best_case"]
            if not low - 1e-9 <= reference["precision"] <= high + 1e-9 or not math.isclose(
                found["recall"] / found["precision"], reference["recall"] / reference["precision"]
            ):
                sys.exit(f"The results differ: precision {found['precision']} against {reference}")
            print(f"The same result in {ours / theirs:.2f} of the time.")
    return None


if __name__ == "__main__":
    main()

"""Time `auditevals runs` on many runs, and `auditevals show` on a large one.

    python benchmarks/daily.py FOLDER [--trials 50000] [--runs 500]

One run is made against the stand-in, unless FOLDER has it already. The others are links to its files.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

from commands import ANSWER, STANDIN, make_project

BIN = Path(sys.executable).parent


def make_runs(root, trials, runs):
    with subprocess.Popen(
        [sys.executable, STANDIN, "--answer", json.dumps(ANSWER)], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            make_project(root, trials, server.stdout.readline().strip())
            env = {"PATH": os.environ["PATH"], "OPENAI_API_KEY": "dummy"}
            subprocess.run(
                [BIN / "pytest", "--audit-run-dir=a"], cwd=root, env=env, check=True, capture_output=True
            )
        finally:
            server.terminate()
    for number in range(runs - 1):
        shutil.copytree(root / "a", root / f".auditevals/runs/{number}", copy_function=os.link)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=500)
    args = parser.parse_args()
    if not args.folder.exists():
        make_runs(args.folder, args.trials, args.runs)
    for command in ("runs", "show latest c7"):
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(
            [BIN / "auditevals", *command.split()], cwd=args.folder, check=True, capture_output=True
        )
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
        print(f"auditevals {command}: {time.perf_counter() - start:.2f} s, {cpu:.2f} s of CPU")


if __name__ == "__main__":
    main()

"""Time this plugin beside other eval tools, on one stand-in server on loopback. Linux only.

    python benchmarks/peers/run.py [--runs 3] [--tools deepeval pytest] [--work instant slow]

Each tool gets an environment of its own, which is installed on first use. A time is that of the whole
process with its usual output on, and counts only if the server saw exactly one request a trial.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from workload import ANSWER, IN_FLIGHT, REPEATS, write_project

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OURS = "auditevals"
TOOLS = {  # what to install, and what to run
    OURS: (["-e", str(ROOT)], ["-m", "pytest", "cases"]),
    "deepeval": (["deepeval", "openai"], [HERE / "on_deepeval.py"]),
    "pydantic-evals": (["pydantic-evals", "pydantic-ai-slim[openai]"], [HERE / "on_pydantic_evals.py"]),
    "inspect-ai": (["inspect-ai", "openai"], [HERE / "on_inspect.py"]),
    "pytest": (
        ["pytest", "pytest-xdist", "openai"],
        ["-m", "pytest", "-c", "pytest.ini", HERE / "on_pytest.py"],
    ),
}
FRAMEWORKS = ("deepeval", "pydantic-evals", "inspect-ai")
WORK = {  # calls, seconds a call, pytest's arguments, and who else takes part
    "instant": (5000, 0, [], (*FRAMEWORKS, "pytest")),
    "instant-1k": (1000, 0, [], FRAMEWORKS),
    "instant-20k": (20000, 0, [], FRAMEWORKS),
    "slow": (900, 0.5, [], FRAMEWORKS),
    "slow-n8": (900, 0.5, ["-n", "8"], ("pytest",)),
    "large": (50000, 0, [], ()),
}
QUIET = {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "DEEPEVAL_DISABLE_DOTENV": "1", "DO_NOT_TRACK": "1"}


def python_of(tool, home):
    folder = home / tool
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *TOOLS[tool][0]], check=True)
        (folder / "ready").touch()
    return folder / "bin/python"


def ask_server(url, path, body=None):
    with urllib.request.urlopen(url + path, body and json.dumps(body).encode()) as reply:
        return json.load(reply)


def resident_megabytes(pid):
    """Of a process and its children together."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(resident_megabytes, children))


def measure(tool, python, url, calls, latency, args):
    """Seconds, and the peak of megabytes."""
    ask_server(url, "/reset", {"latency": latency})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_project(folder, calls // REPEATS, f"{url}/v1")
        env = {"PATH": os.environ["PATH"], "HOME": name, "PYTHONPATH": str(HERE), **QUIET}
        env |= {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{url}/v1"}
        env["BENCHMARK_TABLE"] = str(folder / "gold/eval_verification.csv")
        with (folder / "output").open("w") as output:
            start, peak = time.perf_counter(), 0
            process = subprocess.Popen(
                [python, *TOOLS[tool][1], *args], cwd=folder, env=env, stdout=output, stderr=output
            )
            while process.poll() is None:
                peak = max(peak, resident_megabytes(process.pid))
                time.sleep(0.02)
            seconds = time.perf_counter() - start
        requests = ask_server(url, "/stats").get("requests")
        # Plain pytest exits 1 for the cases that are meant to be missed.
        if requests != calls or process.returncode != (tool == "pytest"):
            printed = (folder / "output").read_text()[-3000:]
            sys.exit(f"{tool}: {requests} of {calls} requests, exit {process.returncode}\n{printed}")
    return seconds, peak


def print_ratios(times):
    def fastest(work, tools):
        return min((times[work, tool] for tool in tools if (work, tool) in times), default=None)

    floor = -(-WORK["slow"][0] // IN_FLIGHT) * WORK["slow"][1]
    for work, tools, words, ratio in [
        *(
            (work, FRAMEWORKS, "times as fast as the fastest framework (target: 4)", lambda us, it: it / us)
            for work in ("instant", "instant-1k", "instant-20k")
        ),
        ("instant", ["pytest"], "times as fast as plain pytest (target: over 1)", lambda us, it: it / us),
        (
            "slow",
            FRAMEWORKS,
            f"of the best framework's time above {floor} s (target: 0.5)",
            lambda us, it: (us - floor) / (it - floor),
        ),
        ("slow-n8", ["pytest"], "times as fast as plain pytest (target: 4)", lambda us, it: it / us),
    ]:
        if other := fastest(work, tools):
            print(f"{work}: {ratio(times[work, OURS], other):.2f} {words}")
    if ("large", OURS) in times and ("instant", OURS) in times:
        print(
            f"large: {times['large', OURS] / times['instant', OURS]:.2f} times the time of 5,000 (target: 11)"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1, help="the median of this many")
    parser.add_argument("--tools", nargs="*", choices=list(TOOLS), default=list(TOOLS))
    parser.add_argument("--work", nargs="*", choices=list(WORK), default=list(WORK))
    parser.add_argument("--environments", type=Path, default=ROOT / ".tox/peers")
    options = parser.parse_args()
    pythons = {tool: python_of(tool, options.environments) for tool in {OURS, *options.tools}}
    command = [pythons[OURS], ROOT / "tests/standin.py", "--answer", json.dumps(ANSWER)]
    times = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            for tool, python in pythons.items():
                measure(tool, python, url, 100, 0, [])  # So that no timed run compiles bytecode.
            for work in options.work:
                calls, latency, args, others = WORK[work]
                for tool in (OURS, *(tool for tool in others if tool in pythons)):
                    runs = [
                        measure(tool, pythons[tool], url, calls, latency, args) for _ in range(options.runs)
                    ]
                    times[work, tool] = statistics.median(seconds for seconds, _ in runs)
                    print(
                        f"{work:11} {tool:15} {times[work, tool]:7.1f} s {max(mb for _, mb in runs):6.0f} MB",
                        flush=True,
                    )
        finally:
            server.terminate()
    print_ratios(times)


if __name__ == "__main__":
    main()

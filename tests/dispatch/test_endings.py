"""Every run ends, says why, keeps what was paid for, and leaves no process."""

import asyncio
import signal
import sys
from types import SimpleNamespace

import psutil
import pytest
from harness import CLEAN, TEST
from rig import answers, causes, latest, number, start, use, wait_until
from standin import Says, Status

from pytest_auditevals.dispatch import landing
from pytest_auditevals.files import writing
from pytest_auditevals.schema.messages import End

CRASHES_WITH_A_POOL = """\
import os
from concurrent.futures import ProcessPoolExecutor
POOL = ProcessPoolExecutor(1)
def review(request):
    with open("pids", "w") as file:
        print(POOL.submit(os.getpid).result(), os.getpid(), file=file)
    os._exit(11)
"""
RUNS_AWAY = """\
import os, re
def review(request):
    with open("pids", "w") as file:
        print(os.getpid(), file=file)
    re.match(r"(a+)+$", "a" * 60 + "b")
"""


def pids(project):
    path = project.path / "pids"
    wait_until(lambda: path.exists() and path.read_text().endswith("\n"))
    return [int(each) for each in path.read_text().split()]


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_crash_ends_the_run_and_the_pool(project):
    project.write("cases/scripted.py", CRASHES_WITH_A_POOL)
    ran = project.run("--audit-concurrency=1")
    assert ran.verdict == "incomplete" and "died with status 11" in ran.out
    wait_until(lambda: all(map(is_gone, pids(project))))


def test_code_that_cannot_be_interrupted_ends_at_its_time_out(project):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", timeout: 1}'
    )
    project.write("cases/scripted.py", RUNS_AWAY)
    ran = project.run("--audit-concurrency=1")
    assert ran.verdict == "incomplete" and "ran past its time-out" in ran.out
    assert 'scripted.py", line 5' in (latest(project).folder / "dispatcher.log").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="there it ends at its time-out")
def test_a_stuck_dispatcher_does_not_outlive_pytest(project):
    project.write("cases/scripted.py", RUNS_AWAY)
    with start(project, "--audit-concurrency=1") as process:
        (dispatcher,) = pids(project)
        process.kill()
    wait_until(lambda: is_gone(dispatcher))


def test_a_command_does_not_outlive_a_killed_dispatcher(project):
    log = str(project.path / "pids")
    script = f"import os, time; print(os.getpid(), file=open({log!r}, 'w')); time.sleep(600)"
    project.write("cases/agent.py", script)
    project.write(
        "cases/systems.yaml", f"scripted: {{provider: command, command: ['{sys.executable}', agent.py]}}"
    )
    with start(project, "--audit-concurrency=1") as process:
        (command,) = pids(project)
        psutil.Process(command).parent().kill()
        assert "dispatcher process died" in process.stdout.read()
    wait_until(lambda: is_gone(command))


@pytest.mark.skipif(sys.platform == "win32", reason="there a console sends it")
def test_an_interrupt_that_reaches_the_dispatcher_loses_nothing(project, standin):
    use(project, standin.system())
    standin.latency = 1
    with start(project) as process:
        wait_until(lambda: len(standin.calls) == 4)
        for each in (*psutil.Process(process.pid).children(), process):
            each.send_signal(signal.SIGINT)
        process.stdout.read()
    assert (process.returncode, len(answers(latest(project)))) == (2, 4)


def test_an_interrupted_run_ends_by_saying_that_it_is_incomplete(project):
    project.tests(TEST + '    if trial.answer.rationale == "b":\n        raise KeyboardInterrupt\n')
    ran = project.run(subprocess=True)
    assert (ran.status, "the run is incomplete" in "".join(ran.out.splitlines()[-6:])) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no alarm signal")
def test_no_way_of_waiting_outlasts_the_time_out_of_own_code(project):
    project.tests(f"""
        import asyncio, time
        from concurrent.futures import ThreadPoolExecutor

        def in_a_pool():
            with ThreadPoolExecutor() as pool:
                return pool.submit(time.sleep, 600).result()

        def falling_back(tries):
            for _ in range(tries):
                try:
                    time.sleep(600)
                except:
                    pass
            return {CLEAN}

        async def blocking():
            time.sleep(600)

        @pytest.mark.goldset("gold")
        def test_it(case, trial):
            if case.id == "D":
                asyncio.run(trial.arun(blocking))
            trial.run(*{{"A": [in_a_pool], "B": [falling_back, 3], "C": [falling_back, 1]}}[case.id])
            trial.assert_status()
        """)
    ran = project.run("-o", "audit_timeout=0.3", "-p", "no:timeout", subprocess=True)
    assert (ran.status, causes(ran.result)) == (1, {("error", "time-out"): 4})


def test_a_run_that_stops_itself_gives_its_calls_their_whole_time_out(project, standin, mode):
    use(project, standin.system())
    standin.respond = lambda call: Says(delay=4) if number(call) else Status(401, "No.")
    ran = project.run(*mode)
    assert ran.verdict == "incomplete"
    if not mode:  # Workers may take as long to stop as the calls to land.
        assert "waiting for the calls in flight" in ran.out
    assert len(answers(latest(project))) == len(standin.calls) - 1 > 0


@pytest.mark.parametrize(("wait", "kept"), [("whole", True), ("briefly", False)])
def test_only_an_interrupt_drops_a_slow_call(monkeypatch, wait, kept):
    seconds = iter(range(0, 10**6, 100))
    monkeypatch.setattr(landing, "time", SimpleNamespace(monotonic=lambda: next(seconds)))

    async def lands():
        call = asyncio.ensure_future(asyncio.sleep(0.2))
        shared = SimpleNamespace(in_flight={call}, slowest=0, outbox=SimpleNamespace(notice=print))
        call.add_done_callback(shared.in_flight.discard)
        await landing.land(shared, End(wait), asyncio.Queue())
        return not call.cancelled()

    assert asyncio.run(lands()) is kept


def test_what_cannot_be_written_is_refused_before_the_first_call(project, monkeypatch, tmp_path):
    touch = writing.Path.touch

    def read_only(path):
        if path.parent.name in ("locked", ".auditevals"):
            raise PermissionError
        touch(path)

    for folder in ("locked", ".auditevals"):
        (project.path / folder).mkdir()
    monkeypatch.setattr(writing.Path, "touch", read_only)
    elsewhere = f"--audit-run-dir={tmp_path / 'run'}"
    assert (project.run(elsewhere, "--audit-report=locked/r.html").status, project.calls) == (4, [])
    stale = project.write(".auditevals/latest", "an older run")
    assert (project.run(elsewhere).status, project.calls) == (4, [])
    stale.unlink()
    assert (project.run(elsewhere).status, stale.exists()) == (0, False)

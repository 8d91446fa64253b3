"""`auditevals lock`: write down what a run tested, for --audit-gate to hold later runs to."""

from pytest_auditevals.cli.output import JsonFlag, RootOption, RunArgument, print_json, say_list


def lock(name: RunArgument, root: RootOption = None, as_json: JsonFlag = False) -> None:
    """Write audit.lock: the goldsets, systems, bars, assertions and labels that --audit-gate expects."""
    from pytest_auditevals.files.text import shown
    from pytest_auditevals.gate.lock import LOCK, find_root, write_lock
    from pytest_auditevals.gate.opening import open_run

    run, summary, results = opened = open_run(name)
    opened.refuse_if_stopped("a lock")
    root = root or find_root(run)
    entries, changes = write_lock(root, summary, results)
    titles = [entry.title for entry in entries]
    if as_json:
        print_json({"file": shown(root / LOCK), "run": summary.run, "locked": titles, "changes": changes})
        return
    say_list(f"Wrote {shown(root / LOCK)} from the run {summary.run}. Commit it.", titles)
    say_list("Against the earlier lock:", changes)

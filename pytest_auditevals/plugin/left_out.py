"""Goldsets and scored tests with bars that did not run. pytest cannot miss a file that it never saw."""

import ast
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import pytest

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.settings import read_settings
from pytest_auditevals.goldset.folder import bars_file
from pytest_auditevals.goldset.manifest import MANIFEST, Manifest
from pytest_auditevals.plugin.project import Project
from pytest_auditevals.plugin.selection import Selection
from pytest_auditevals.schema.reasons import Reason, Why

_WITH_BARS = re.compile(r"\bmark\.scored\((?!\)|name=(?!.*\bbars=))")


def left_out(project: Project, selection: Selection) -> list[Reason]:
    config = project.config
    given = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    goldsets = _goldsets(project, selection.goldsets)
    marked = {project.relative(file) for file in _sources(config, given) if _has_scored_test(file)}
    files = sorted(marked.difference(selection.scored_files))
    if config.args_source is pytest.Config.ArgsSource.ARGS and all(path.is_file() for path in given):
        return [Why.NOT_NAMED(goldsets=goldsets + files)] if goldsets or files else []
    reasons = [Why.NOT_COLLECTED(goldsets=goldsets)] if goldsets else []
    return reasons + ([Why.SCORED_NOT_COLLECTED(files=files)] if files else [])


def _goldsets(project: Project, collected: list[str]) -> list[str]:
    """`collected` are the paths of the goldsets that tests name."""
    folders = {Path(os.path.normpath(project.root / path)) for path in collected}
    parents = {folder.parent for folder in folders if not project.root.is_relative_to(folder)}
    beside = {manifest.parent for parent in parents for manifest in parent.glob(f"[!.]*/{MANIFEST}")}
    taken = {folder.resolve() for folder in folders}
    return sorted(project.relative(each) for each in beside if each.resolve() not in taken and _is_due(each))


def _is_due(folder: Path) -> bool:
    try:
        return bool(bars_file(folder)) and not read_settings(folder / MANIFEST).validate(Manifest).retired
    except InputError:
        return True


def _sources(config: pytest.Config, given: list[Path]) -> Iterator[Path]:
    """Beside the files that pytest was given, and in the folders, as far down as it would look."""
    skipped = [*config.getini("norecursedirs"), "__pycache__", "site-packages"]
    for path in given:
        for folder, below, names in os.walk(path.parent if path.is_file() else path):
            yield from (Path(folder, name) for name in names if name.endswith(".py"))
            below[:] = [n for n in below if path.is_dir() and not any(fnmatch(n, each) for each in skipped)]


def _has_scored_test(file: Path) -> bool:
    try:
        nodes = ast.walk(ast.parse(source)) if b"mark.scored(" in (source := file.read_bytes()) else ()
    except (OSError, SyntaxError, ValueError):
        return False
    for node in nodes:
        is_pytestmark = isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytestmark"
        marks = [node] if is_pytestmark else getattr(node, "decorator_list", ())
        if any(_WITH_BARS.search(ast.unparse(mark)) for mark in marks):
            return True
    return False

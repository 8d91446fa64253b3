"""Goldsets with bars, and marked tests, that did not run. pytest cannot miss a file that it never saw."""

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
_GOLDSET = re.compile(r"\bmark\.goldset\((?:path=)?'([^']*)'")  # as `ast.unparse` writes it
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def left_out(project: Project, selection: Selection) -> list[Reason]:
    config = project.config
    given = [config.invocation_params.dir / arg.partition("::")[0] for arg in config.args]
    goldsets = _goldsets(project, selection.goldsets)
    files, shadowed = set[str](), set[str]()
    for file in _sources(config, given):
        name, tests = project.relative(file), [*_marked_tests(project, file, selection.goldsets)]
        if tests and name not in selection.files:
            files.add(name)
        else:
            shadowed |= {f"{name}::{test}" for test, is_shadowed in tests if is_shadowed}
    reasons = []
    if config.args_source is pytest.Config.ArgsSource.ARGS and all(path.is_file() for path in given):
        reasons = [Why.NOT_NAMED(goldsets=goldsets + sorted(files))] if goldsets or files else []
        files = set()
    elif goldsets:
        reasons = [Why.NOT_COLLECTED(goldsets=goldsets)]
    return reasons + ([Why.TESTS_NOT_COLLECTED(tests=sorted(files | shadowed))] if files or shadowed else [])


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


def _marked_tests(project: Project, file: Path, ran: list[str]) -> Iterator[tuple[str, bool]]:
    """Each one's name, and whether a later definition takes that name.

    Of goldsets, only those that `ran` count here. Another is named itself, or is retired.
    """
    try:
        source = file.read_bytes()
        nodes = [*ast.walk(ast.parse(source))] if re.search(rb"mark\.(scored|goldset)\(", source) else []
    except (OSError, SyntaxError, ValueError):
        return
    variables = {ast.unparse(n.targets[0]): n.value for n in nodes if isinstance(n, ast.Assign)}

    def counts(mark: ast.expr) -> bool:
        text = ast.unparse(variables.get(ast.unparse(mark), mark))
        paths = (project.relative(Path(path)) for path in _GOLDSET.findall(text))
        return bool(_WITH_BARS.search(text)) or any(path in ran for path in paths)

    all_marked = "pytestmark" in variables and counts(variables["pytestmark"])
    for scope in (node for node in nodes if isinstance(node, ast.Module | ast.ClassDef)):
        defined = [node for node in scope.body if isinstance(node, _DEFINITIONS)]
        last = {node.name: node for node in defined}
        inherited = all_marked or any(map(counts, getattr(scope, "decorator_list", ())))
        for node in defined:
            if any(map(counts, node.decorator_list)) or (inherited and node.name.startswith("test")):
                yield node.name, last[node.name] is not node

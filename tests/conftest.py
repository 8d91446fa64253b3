import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import Project
from hypothesis import HealthCheck, settings

# pytester forgets the modules that a run imported, and numpy cannot be imported twice.
import pytest_auditevals.plugin.coordinator  # noqa: F401
from pytest_auditevals.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that docs/development.md describes."""
    folder = os.environ.get("AUDITEVALS_DATA")
    if not folder:
        pytest.skip("set AUDITEVALS_DATA to the folder of public data sets")
    return Path(folder)


@pytest.fixture
def project(pytester):
    return Project(pytester)


@pytest.fixture(params=[(), ("-n", "2")], ids=["serial", "xdist"])
def mode(request):
    """Arguments for `project.run`."""
    return request.param


@dataclass
class Printed:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def auditevals(capsys):
    """Runs the command, as in `auditevals("plan", "repeats", "--json")`."""

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        return Printed(ended.value.code or 0, *capsys.readouterr())

    return run

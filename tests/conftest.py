import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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

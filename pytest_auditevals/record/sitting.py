"""When, with what and from which commit a run was made."""

import os
import platform
import re
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.schema.header import Sitting

_PACKAGES = ("pytest-auditevals", "pytest", "pydantic", "anthropic", "openai", "genai-prices", "bm25s")
_CHOOSES_A_MODEL = re.compile(
    r"(^|_)(MODEL(_NAME|_ID|_VERSION)?|LLM|LLM_PROVIDER|TEMPERATURE|BASE_URL|API_BASE|OLLAMA_HOST)$"
    r"|OPENAI_\w*(ENDPOINT|DEPLOYMENT(_NAME)?)$|^USE_LITELLM_PROXY$|^AWS_BEDROCK_RUNTIME_ENDPOINT$"
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def new_sitting(root: Path, command: list[str]) -> Sitting:
    versions = {"python": platform.python_version()} | {name: metadata.version(name) for name in _PACKAGES}
    commit = _git(root, "rev-parse", "HEAD")
    dirty = bool(_git(root, "status", "--porcelain")) if commit else None
    environment = {
        name: sha256(value)[:12] for name, value in os.environ.items() if _CHOOSES_A_MODEL.search(name)
    }
    return Sitting(
        started=now(), command=command, versions=versions, commit=commit, dirty=dirty, environment=environment
    )


def _git(root: Path, *args: str) -> str | None:
    try:
        done = subprocess.run(["git", *args], cwd=root, capture_output=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").strip()

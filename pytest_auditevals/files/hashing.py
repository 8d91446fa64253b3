"""SHA-256 of bytes, text, files and JSON data."""

import hashlib
import json
from pathlib import Path

WRITTEN = ""  # In place of the hash of a file that a system writes, as a log or a cache, which may change.
CHANGED = "changed"  # In place of the hash of a file that a system read in two versions.


def sha256(content: bytes | str) -> str:
    data = content.encode("utf-8", "surrogatepass") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_data(data: object) -> str:
    """The same hash whatever the order of keys."""
    return sha256(json.dumps(data, sort_keys=True, separators=(",", ":")))

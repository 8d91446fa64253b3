"""A command line as the system: the prompt goes to its standard input, and its output is the reply."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.hashing import CHANGED, WRITTEN
from pytest_auditevals.schema.events import Response
from pytest_auditevals.systems.code import CodeHashes
from pytest_auditevals.systems.lifeline import lifeline
from pytest_auditevals.systems.named_files import named_files
from pytest_auditevals.systems.opened import hash_source, stamp
from pytest_auditevals.systems.output import MAX_REPLY_CHARACTERS
from pytest_auditevals.systems.prompt import tagged
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, Provider, too_long
from pytest_auditevals.systems.request import Ask

_ITS_OWN = re.compile(
    r"(?<![a-z])(logs?|cache|state|trace|history)(?![a-z])(?!.*\.(py|sh|js)$)", re.IGNORECASE
)


class CommandProvider(Provider):
    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        # Nothing holds a command to the schema, so it is shown it.
        parts = [
            ask.prompt.instructions,
            *([tagged("schema", json.dumps(ask.schema))] if ask.schema else []),
            *map(str, ask.prompt.content),
        ]
        return {"command": list(self.config.command), "stdin": "\n".join(parts)}

    def connect(self, schema: dict[str, Any]) -> None:
        command = self.config.command
        if self.config.params:
            raise InputError(f"the command {command[0]!r} takes no `params`. Add arguments to `command`.")
        # Unlike Path's, this test does not raise on an argument that is too long for a file's name.
        self._files = {arg: self.folder / arg for arg in command if os.path.isfile(self.folder / arg)}  # noqa: PTH113
        program, *arguments = (str(self._files.get(arg, arg)) for arg in command)
        if not (found := shutil.which(program)):
            raise InputError(f"the command {command[0]!r} is not found, or cannot be run. Check its path.")
        self._arguments = [str(Path(found).absolute()), *arguments]
        self._named = {path: stamp(path) for path in named_files(self._files.values(), self.folder)}
        self._first = {path: hash_source(path) for path in self._named}
        self._code: dict[str, str] | None = None

    def code(self, hashes: CodeHashes) -> dict[str, str]:
        """Who changed a file cannot be seen. It is taken for the command's own if it is a log or a cache."""
        if self._code is None:
            self._code = hashes.of_files(self._named)
        for path in [path for path, was in self._named.items() if stamp(path) != was]:
            self._named[path] = now = stamp(path)
            if _ITS_OWN.search(path.name):
                self._code = self._code | dict.fromkeys(hashes.of_files([path]), WRITTEN)
                del self._named[path]
            elif not now or hash_source(path) != self._first[path]:
                self._code = self._code | dict.fromkeys(hashes.of_files([path]), CHANGED)
        return self._code

    async def call(self, outgoing: Outgoing, repeat: int) -> Response:
        # In an empty folder, so that an agent which looks around finds no labels and no other call's files.
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
            tempfile.TemporaryFile() as prompt,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as err,
        ):
            prompt.write(outgoing.body["stdin"].encode("utf-8", "replace"))
            prompt.seek(0)
            status = await self._run(folder, prompt, out, err)
            out.seek(0)
            err.seek(0)
            printed = out.read(MAX_REPLY_CHARACTERS + 1)
            text = printed.decode("utf-8-sig", errors="replace")
            if len(printed) > MAX_REPLY_CHARACTERS:
                return too_long(text)
            if status:
                said = (err.read(MAX_REPLY_CHARACTERS).decode(errors="replace").strip() or text).splitlines()
                raise CallFailed(f"exit status {status}", " ".join(said[-3:]), "rejected")
        try:
            return Response(text=printed.decode("utf-8-sig"))
        except UnicodeError:  # Which code page it used cannot be told, and a wrong guess would be scored.
            raise CallFailed("not UTF-8", "Have the command print UTF-8, or ASCII.", "rejected") from None

    async def _run(self, folder: str, prompt: Any, out: Any, err: Any) -> int | None:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._arguments,
                stdin=prompt,
                stdout=out,
                stderr=err,
                cwd=folder,
                env=os.environ | {"PYTHONIOENCODING": "utf-8"},  # On Windows, Python's own is a code page.
                start_new_session=True,
            )
        except OSError as error:
            raise CallFailed("cannot start", str(error), "rejected") from None
        lifeline.tell(process.pid)
        try:
            ended = asyncio.ensure_future(process.wait())
            while not ended.done() and os.fstat(out.fileno()).st_size <= MAX_REPLY_CHARACTERS:
                await asyncio.wait([ended], timeout=0.2)
            return process.returncode
        finally:
            with contextlib.suppress(OSError):  # With all that it started.
                if process.returncode is None and sys.platform != "win32":
                    os.killpg(process.pid, signal.SIGKILL)
                elif process.returncode is None:
                    subprocess.call(
                        ["taskkill", "/F", "/T", "/PID", str(process.pid)], stdout=err, stderr=err
                    )
                    process.kill()

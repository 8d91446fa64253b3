"""What a system is asked."""

import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.hashing import hash_data, sha256
from pytest_auditevals.goldset.model import Case, Goldset, Passage
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Reply, Response
from pytest_auditevals.schema.outcomes import Cause
from pytest_auditevals.systems import prompt
from pytest_auditevals.systems.code import load_object
from pytest_auditevals.systems.output import OutputReader, answer_schema
from pytest_auditevals.systems.retrieval import Retriever
from pytest_auditevals.systems.sent_files import File, SentFiles


@dataclass(frozen=True)
class Request:
    """What a `python` system is given. It holds no label."""

    case_id: str
    text: str = field(repr=False)
    question: str
    passages: list[Passage] = field(repr=False)
    repeat: int
    params: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Ask:
    """One thing to ask of one system. The repeats of a case share it."""

    config: SystemConfig
    case_id: str
    text: str
    question: str
    passages: list[Passage]
    prompt: prompt.Prompt
    schema: JsonSchemaValue  # empty for prose
    twin: str = ""  # Code is given this id for a plant, which nothing but the edit may give away.

    def request(self, repeat: int) -> Request:
        return Request(
            self.twin or self.case_id,
            self.text,
            self.question,
            [*self.passages],
            repeat,
            {**self.config.params},
        )

    @cached_property
    def parts(self) -> dict[str, str]:
        """A hash of each thing that could change the answer, so that a change can be named."""
        config = self.config
        parts = {
            "document": sha256(self.text),
            "question": sha256(self.question),
            "passages": sha256(self.prompt.passages),
            "model": hash_data([config.provider, config.model, config.callable, config.command]),
            "params": hash_data(config.params),
        }
        if config.spec.is_recorded:
            parts["file"] = hash_data([config.file, config.columns])
        if sent := self.prompt.with_files:
            parts["document"] = hash_data([p.sha256 if isinstance(p, File) else p for p in sent])
        if not config.spec.is_code:
            parts |= {"prompt": sha256(self.prompt.instructions), "schema": hash_data(self.schema)}
        return parts


def load_schema(config: SystemConfig, folder: Path) -> type[BaseModel] | None:
    if config.is_prose or not (name := config.output_schema):
        return None
    schema = load_object(name, folder)
    if not (isinstance(schema, type) and issubclass(schema, BaseModel)):
        raise InputError(f"the schema {name!r} is not a pydantic model. Name a subclass of BaseModel.")
    return schema


class System:
    """A configured system, ready to be asked about the cases of one goldset."""

    def __init__(self, config: SystemConfig, goldset: Goldset, folder: Path) -> None:
        """`folder` holds the systems file."""
        if config.retrieval and goldset.corpus is None:
            raise InputError(
                f"retrieval needs a corpus, and {goldset.name} has none. Name one in its manifest."
            )
        self.config, self._goldset = config, goldset
        model = load_schema(config, folder)
        to_answer = load_object(config.to_answer, folder) if config.to_answer else None
        self.reader = OutputReader(
            goldset.manifest, config.spec.is_code, model, to_answer, prose=config.is_prose
        )
        self.schema = (
            model.model_json_schema() if model else {} if config.is_prose else answer_schema(goldset)
        )
        self.instructions = prompt.instructions(config, goldset)
        # Other servers turn a schema into a grammar, or ignore it, and never show it to the model.
        if self.schema and not config.prompt_text and (config.unenforced or (model and not config.at_vendor)):
            self.instructions += prompt.tagged("schema", json.dumps(self.schema, ensure_ascii=False))
        self._retriever = Retriever(config.retrieval, folder) if config.retrieval else None
        self._files = SentFiles(goldset) if config.send == "file" else None
        self._whole: dict[int, tuple[list[Passage], str]] = {}

    def ask(self, case: Case) -> Ask:
        passages, laid_out = self._passages(case)
        question = case.question and prompt.tagged("question", case.question)
        layout = prompt.Prompt(self.instructions, laid_out, prompt.tagged("document", case.text), question)
        if self._files:
            sent = (p if isinstance(p, File) else prompt.tagged("document", p) for p in self._files.of(case))
            layout = replace(layout, with_files=tuple(sent))
        twin = case.edit.twin if case.edit else ""
        return Ask(self.config, case.id, case.text, case.question, passages, layout, self.schema, twin)

    def _passages(self, case: Case) -> tuple[list[Passage], str]:
        available = self._goldset.passages(case)
        if self._retriever:
            found = self._retriever.retrieve(case.question or case.text, available)
            return found, prompt.lay_out_passages(found)
        if id(available) not in self._whole:
            self._whole[id(available)] = [*available.values()], prompt.lay_out_passages(available.values())
        return self._whole[id(available)]

    def read(self, ask: Ask, response: Response) -> Reply:
        """The reply, with which passages the system had."""
        reply = self.reader.read_response(response)
        if reply.cause == Cause.TRUNCATED:
            limit = f"`{self.config.limit_field}` or the end of the context"
            reply = replace(
                reply, detail=f"it reached {limit}, which reasoning counts against. {reply.detail}".strip()
            )
        reply = replace(reply, steps=response.steps) if response.steps else reply
        if self._retriever:
            return replace(reply, supplied=[passage.id for passage in ask.passages], knows_retrieval=True)
        # Code that is handed the whole corpus may still show a model only some of it.
        known = self._goldset.corpus is not None and not self.config.spec.is_code
        return replace(reply, knows_retrieval=True) if known else reply


def judge_ask(config: SystemConfig, case_id: str, question: str, material: str, *, whole_answer: bool) -> Ask:
    instructions = prompt.judge_instructions(config, whole_answer=whole_answer)
    layout = prompt.Prompt(instructions, "", material, prompt.tagged("question", question))
    schema = prompt.FINDINGS_SCHEMA if whole_answer else prompt.JUDGE_SCHEMA
    return Ask(config, case_id, material, question, [], layout, schema)

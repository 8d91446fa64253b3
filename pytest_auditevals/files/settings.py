"""YAML files, checked against a pydantic model, with a line number for every problem."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from pytest_auditevals.errors import InputError, suggest
from pytest_auditevals.files.limits import MAX_YAML_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES
from pytest_auditevals.files.text import read_text, shown

Key = str | int
_SHAPES = {
    "model_type": "It should be keys with values",
    "dict_type": "It should be keys with values, such as {severity: critical}",
    "tuple_type": "It should be a list, such as [one, two], or lines that start with a dash",
    "string_type": "It should be text: put quotes around it",
    "float_parsing": "It should be a number, such as 0.8",
}
_SCALARS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "null", "bool", "int", "float", "timestamp", "value")
}


class Settings(BaseModel):
    """A model of something that users type: a key that we do not know is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class SettingsFile:
    file: str
    data: Any
    lines: dict[tuple[Key, ...], int]

    def place(self, *keys: Key) -> str:
        """ "file:line" of the value at these keys, or of the nearest one around it."""
        while keys and keys not in self.lines:
            keys = keys[:-1]
        return f"{self.file}:{self.lines.get(keys, 1)}"

    def validate(self, model: type[Model], data: Any = None, at: Sequence[Key] = ()) -> Model:
        """The whole file as `model`, or `data`, which stands at the keys `at`."""
        try:
            return model.model_validate(data if at else self.data)
        except ValidationError as error:
            raise InputError(*(self._explain(model, at, each) for each in error.errors())) from None

    def _explain(self, model: type[BaseModel], at: Sequence[Key], error: Any) -> str:
        keys = (*at, *error["loc"])
        place, name = self.place(*keys), next((k for k in reversed(keys) if isinstance(k, str)), "the file")
        if error["type"] == "extra_forbidden":
            fields = (field for each in _models(model) for field in each.model_fields.items())
            known = {str(field.validation_alias or key) for key, field in fields} - {name}
            return f"{place}: unknown key {name!r}. {suggest(name, known)}"
        if error["type"] == "missing":
            return f"{place}: {name!r} is missing. Add it."
        if error["type"] == "value_error":
            return f"{place}: {error['ctx']['error']}"
        if error["input"] is None:
            return f"{place}: {name} is blank. Fill it in, or remove it."
        if error["type"] == "literal_error":
            choices = re.findall("'(.*?)'", error["ctx"]["expected"])
            return f"{place}: {name} is {error['input']!r:.60}. {suggest(str(error['input']), choices)}"
        rule = _SHAPES.get(error["type"], error["msg"])
        return f"{place}: {name} is {error['input']!r:.60}. {rule.replace('Input', 'It')}."


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    else:
        inner = list(get_args(annotation))
    for each in inner:
        yield from _models(each)


def read_settings(path: Path, typed_under: str | None = None) -> SettingsFile:
    """Read YAML with values as text, for the model to convert: `no` and `11.10` may be labels.

    Values under the key `typed_under` have no model to convert them, and get YAML's own types.
    """
    file = shown(path)
    # Text pasted from a web page or an email has no-break spaces, which YAML takes for letters.
    text = unicodedata.normalize("NFC", read_text(path, MAX_YAML_BYTES)).replace("\xa0", " ")
    text = re.sub(r"(?m)(?<![ \t])[ \t]+$", lambda found: found[0].replace("\t", " "), text)
    builder = _Builder(file, typed_under)
    try:
        builder.check_size(text)
        root = yaml.compose(text, yaml.SafeLoader)
        return SettingsFile(file, (builder.build(root, ()) if root else None) or {}, builder.lines)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = "Indent with spaces, and put quotes around a value that holds ':' or '#'."
        raise InputError(f"{file}:{line}: not YAML ({error.problem}). {remedy}") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise InputError(
            f"{file}: holds a character that YAML does not allow. Save it as plain text."
        ) from None


def _whole(text: str) -> str:
    """JSON escapes an emoji as two halves. One half alone is no character, and raises ValueError."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


class _Builder:
    """Nodes to plain data. Aliases and merges are counted as they unfold, since they can multiply."""

    def __init__(self, file: str, typed_under: str | None) -> None:
        self.lines: dict[tuple[Key, ...], int] = {}
        self._file, self._typed_under, self._count = file, typed_under, 0

    def _error(self, node: Any, text: str) -> InputError:
        return InputError(f"{self._file}:{node.start_mark.line + 1}: {text}")

    def check_size(self, text: str) -> None:
        """Stop at the limit, before the whole file is parsed."""
        depth = 0
        for event in yaml.parse(text, yaml.SafeLoader):
            if isinstance(event, yaml.NodeEvent):
                self._visit(event, depth)
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        self._count = 0

    def _visit(self, node: yaml.Node | yaml.Event, depth: int) -> None:
        self._count += 1
        if self._count > MAX_YAML_VALUES:
            raise self._error(node, f"the file holds more than {MAX_YAML_VALUES:,} values. Split it.")
        if depth > MAX_YAML_DEPTH:
            raise self._error(node, f"nested more than {MAX_YAML_DEPTH} deep. Flatten it.")

    def build(self, node: yaml.Node, keys: tuple[Key, ...]) -> Any:
        self._visit(node, len(keys))
        self.lines.setdefault(keys, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*keys, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return self._scalar(node, typed=self._typed_under in keys)
        data = {}
        for name, (key, value) in self._entries(node, len(keys)).items():
            self.lines[*keys, name] = key.start_mark.line + 1
            data[name] = self.build(value, (*keys, name))
        return data

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, "only keys with values can be merged with <<. Check the alias.")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be a name. Put quotes around a value with braces.")
            if key.tag.endswith(":merge"):
                for parent in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    self._visit(parent, depth)
                    merged = self._entries(parent, depth + 1) | merged
                    self._count += len(merged)
            elif _whole(key.value) in own:
                raise self._error(key, f"{key.value!r} is there twice. Merge the two, or keep one.")
            else:
                own[_whole(key.value)] = key, value
        return merged | own

    def _scalar(self, node: yaml.ScalarNode, typed: bool) -> Any:
        text = _whole(node.value)
        if node.tag not in _SCALARS:
            raise self._error(node, f"the tag {node.tag!r} is not supported. Put quotes around the value.")
        if node.style:
            return text
        if node.tag.endswith(":null"):
            return None
        if re.fullmatch("[“„‘].*[”“’]", text):
            raise self._error(node, f"{text:.60} has curly quotes, which YAML keeps. Use straight ones.")
        if typed and node.tag.endswith(":bool"):
            return text.lower() in ("true", "yes", "on")
        # YAML 1.1 would read 1e-3 as text, 010 as 8 and 1:30 as 90.
        if typed and re.fullmatch(r"[-+]?(0|[1-9][\d_]{0,99}(?<!_))", text, re.ASCII):
            return int(text.replace("_", ""))
        if typed and re.fullmatch(r"[-+]?(?!0\d)(\d{1,99}(\.\d*)?|\.\d+)([eE][-+]?\d\d?)?", text, re.ASCII):
            return float(text)
        return text

"""YAML files, checked against a pydantic model, with a line number for every problem."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from pytest_auditevals.errors import InputError, suggest
from pytest_auditevals.files.text import read_text, shown

Key = str | int
_MAX_VALUES = 100_000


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
            known = {key for each in _models(model) for key in each.model_fields} - {name}
            return f"{place}: unknown key {name!r}. {suggest(name, known)}"
        if error["type"] == "missing":
            return f"{place}: {name!r} is missing. Add it."
        if error["type"] == "value_error":
            return f"{place}: {error['ctx']['error']}"
        rule = "Input should be keys with values" if error["type"] == "model_type" else error["msg"]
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
    lines: dict[tuple[Key, ...], int] = {}

    def build(node: yaml.Node, keys: tuple[Key, ...]) -> Any:
        lines.setdefault(keys, node.start_mark.line + 1)
        if len(lines) > _MAX_VALUES:
            raise InputError(f"{file}: holds more than {_MAX_VALUES:,} values. Check its aliases.")
        if isinstance(node, yaml.SequenceNode):
            return [build(item, (*keys, i)) for i, item in enumerate(node.value)]
        if not isinstance(node, yaml.MappingNode):
            typed = typed_under in keys or node.tag.endswith(":null")
            return loader.construct_object(node) if typed else node.value
        for key, _ in node.value:
            if (at := (*keys, str(key.value))) in lines:
                raise InputError(f"{file}:{key.start_mark.line + 1}: {key.value!r} is there twice. Keep one.")
            lines[at] = key.start_mark.line + 1
        loader.flatten_mapping(node)
        values = {str(key.value): value for key, value in node.value}
        return {key: build(value, (*keys, key)) for key, value in values.items()}

    try:
        loader = yaml.SafeLoader(read_text(path))
        root = loader.get_single_node()
        return SettingsFile(file, build(root, ()) if root else {}, lines)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = "Indent with spaces, and put quotes around a value that holds ':' or '#'."
        raise InputError(f"{file}:{line}: not YAML ({error.problem}). {remedy}") from None
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{file}: not YAML, or nested too deeply. Save it as plain text.") from None

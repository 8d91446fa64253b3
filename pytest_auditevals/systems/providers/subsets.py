"""The parts of JSON Schema that the vendors enforce. Each function raises `ValueError`, naming the field."""

import re
from collections.abc import Iterator

from pydantic.json_schema import JsonSchemaValue

_OPENAI_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
_LOOKS_AROUND = re.compile(r"\(\?<?[=!]")


def check_for_anthropic(schema: JsonSchemaValue) -> None:
    _check_types(schema)
    _check_no_circle(schema, schema, ())
    objects = [node for _, node in _nodes(schema) if "properties" in node]
    optional = sum(len(node["properties"].keys() - node.get("required", ())) for node in objects)
    unions = sum(bool(each.keys() & {"anyOf", "oneOf"}) for o in objects for each in o["properties"].values())
    if optional > 24:
        raise ValueError(f"{optional} fields have a default, and it takes 24")
    if unions > 16:
        raise ValueError(f"{unions} fields may be None or of several types, and it takes 16")


def fit_to_openai(schema: JsonSchemaValue) -> None:
    """In place. A rule that it would refuse is told to the model, and checked here."""
    _check_types(schema)
    if _target(schema, schema).get("type") != "object":
        raise ValueError("its top level is not an object with fields")
    for _, node in _nodes(schema):
        node.pop("default", None)  # Every field will be required.
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
            node.pop("discriminator", None)
        refused = {
            "uniqueItems": "uniqueItems" in node,
            "format": node.get("format", "date") not in _OPENAI_FORMATS,
            "pattern": _LOOKS_AROUND.search(node.get("pattern", "")),
        }
        if told := ", ".join(f"{name}: {node.pop(name)}" for name in refused if refused[name]):
            node["description"] = f"{node.get('description', '')} ({told})".strip()
        if "properties" in node:
            node["additionalProperties"] = False


def _check_types(schema: JsonSchemaValue) -> None:
    for name, node in _nodes(schema):
        if node.get("type") == "object" and "properties" not in node:
            raise ValueError(f"{name} is a dict with keys of any name")
        if "prefixItems" in node:
            raise ValueError(f"{name} is a tuple")
        if not node.keys() & {"type", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"}:
            raise ValueError(f"{name} may hold anything")


def _check_no_circle(root: JsonSchemaValue, schema: JsonSchemaValue, inside: tuple[str, ...]) -> None:
    for name, node in _nodes({key: value for key, value in schema.items() if key != "$defs"}):
        if reference := node.get("$ref"):
            if reference in inside:
                raise ValueError(f"{name} holds a model inside itself")
            _check_no_circle(root, _target(root, node), (*inside, reference))


def _target(root: JsonSchemaValue, node: JsonSchemaValue) -> JsonSchemaValue:
    found: JsonSchemaValue = root.get("$defs", {}).get(node.get("$ref", "").rpartition("/")[2], node)
    return found


def _nodes(schema: JsonSchemaValue, name: str = "the reply") -> Iterator[tuple[str, JsonSchemaValue]]:
    """Each schema inside, with the field that it belongs to."""
    yield name, schema
    for key, inner in (*schema.get("properties", {}).items(), *schema.get("$defs", {}).items()):
        yield from _nodes(inner, f"`{key}`")
    items = [schema["items"]] if isinstance(schema.get("items"), dict) else []
    for inner in (*items, *schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())):
        yield from _nodes(inner, name)

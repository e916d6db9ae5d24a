"""The JSON Schema of thresholds.yaml, for editors. The loader checks more than a schema can."""

import ast
import inspect
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic.json_schema import models_json_schema

from pytest_rageval.config.judges import JUDGE_CONFIGS
from pytest_rageval.config.metrics import MetricConfig
from pytest_rageval.config.schema import DEFAULT_NAME, Settings
from pytest_rageval.config.systems import KINDS, SystemConfig
from pytest_rageval.config.users import UserConfig
from pytest_rageval.files.section import Section
from pytest_rageval.gate.settings import GateConfig
from pytest_rageval.metrics.registry import known_names
from pytest_rageval.metrics.retrieval import FAMILIES

Schema = dict[str, Any]

_VARIABLE = r"\$\{[A-Za-z_]\w*(:-[^}]*)?\}"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# The text that the loader reads as a value of each type.
_AS_TEXT = {"number": _NUMBER, "integer": r"[-+]?\d+", "boolean": "true|false|yes|no|on|off"}
# pydantic leaves its own names on the bounds of a field that has a validator.
_BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}
_BESIDE_THE_TYPE = ("description", "default")


def schema_text() -> str:
    return json.dumps(_config_schema(), indent=2, ensure_ascii=False) + "\n"


def _config_schema() -> Schema:
    judges = list(dict.fromkeys(JUDGE_CONFIGS.values()))
    sections: list[type[Section]] = [Settings, SystemConfig, GateConfig, MetricConfig]
    sections += [UserConfig, *judges]
    refs, generated = models_json_schema(
        [(section, "validation") for section in sections], ref_template="#/definitions/{model}"
    )
    ref = {section: refs[section, "validation"] for section in sections}
    definitions = generated["$defs"]
    for section in _subclasses(Section):
        properties = definitions.get(section.__name__, {}).get("properties", {})
        for key, text in _docstrings(section) if properties else ():
            properties[key]["description"] = text
    for name, definition in definitions.items():
        for key, field in definition.get("properties", {}).items():
            definition["properties"][key] = _as_written(field, percent=name == GateConfig.__name__)
    definitions[SystemConfig.__name__]["anyOf"] = [{"required": [kind]} for kind in KINDS]
    of_a_gate = definitions[GateConfig.__name__]["properties"]
    of_a_gate["metric"]["examples"] = known_names()
    # From 1 on, a number needs its percent sign.
    of_a_gate["max_increase"] |= {"exclusiveMaximum": 1, "examples": ["20%"]}

    top = definitions.pop(Settings.__name__)
    keys = top["properties"]
    keys["system"]["anyOf"] = [ref[SystemConfig], {"type": "string"}]
    keys["systems"]["additionalProperties"] = ref[SystemConfig]
    keys["judges"]["additionalProperties"] = {"anyOf": [ref[judge] for judge in judges]}
    keys["users"]["additionalProperties"] = _or(dict(ref[UserConfig]), {"type": "null"})
    keys["metrics"]["additionalProperties"] = ref[MetricConfig]
    keys["gates"]["items"] = ref[GateConfig]
    # A key with nothing after it is unset.
    for key in keys.keys() - top["required"]:
        keys[key] = _or(keys[key], {"type": "null"})
    built_in = {"properties": {"metric": {"pattern": _metric_pattern()}}}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **top,
        "title": DEFAULT_NAME,
        "description": "The cases, system, judges and gates of pytest-rageval.",
        # A schema can't look a gate's metric up among the file's own, so then any name will do.
        "if": {"required": ["metrics"], "properties": {"metrics": {"type": "object"}}},
        "else": {"properties": {"gates": {"items": built_in}}},
        "definitions": definitions,
    }


def _subclasses(section: type[Section]) -> Iterator[type[Section]]:
    for subclass in section.__subclasses__():
        yield from (subclass, *_subclasses(subclass))


def _docstrings(section: type[Section]) -> Iterator[tuple[str, str]]:
    """Yield each field's key and docstring. pydantic can, but would read them at every start."""
    for written in reversed(section.__mro__[: section.__mro__.index(Section)]):
        [definition] = ast.parse(inspect.getsource(written)).body
        for pair in pairwise(getattr(definition, "body", ())):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    yield section.model_fields[name].alias or name, inspect.cleandoc(text)


def _as_written(field: Schema, *, percent: bool) -> Schema:
    """Widen a field to what the loader accepts: `${VAR}` anywhere, `85%`, and 2026 for "2026"."""
    field = {_BOUNDS.get(key, key): value for key, value in field.items()}
    for noise in ("title", "format"):
        field.pop(noise, None)
    if "anyOf" in field:
        field["anyOf"] = [_as_written(choice, percent=percent) for choice in field["anyOf"]]
    for inner in ("items", "additionalProperties"):
        if isinstance(field.get(inner), dict):
            field[inner] = _as_written(field[inner], percent=percent)
    if "const" in field:
        return field
    kind = field.get("type")
    if kind in _AS_TEXT:
        text = _AS_TEXT[kind] + (" ?%?" if percent and kind == "number" else "")
        return _or(field, {"type": "string", "pattern": f"^({text})$|{_VARIABLE}"})
    if "pattern" in field or "enum" in field:
        words = "|".join(map(_any_case, filter(str.isupper, field.get("enum", ()))))
        pattern = f"^({words})$|{_VARIABLE}" if words else _VARIABLE
        return _or(field, {"type": "string", "pattern": pattern})
    if kind == "string":
        field["type"] = ["string", "number"]
    return field


def _or(field: Schema, other: Schema) -> Schema:
    """Let a field accept `other` as well, and keep its description where editors look for it."""
    beside = {key: field.pop(key) for key in _BESIDE_THE_TYPE if key in field}
    choices = field["anyOf"] if field.keys() == {"anyOf"} else [field]
    return {**beside, "anyOf": choices if other in choices else [*choices, other]}


def _metric_pattern() -> str:
    """Match any built-in metric, with any cutoff or percentile, and a field after a dot."""
    names = dict.fromkeys(re.sub(r"(@|_p)\d+$", r"\1#", name) for name in known_names())
    names |= dict.fromkeys(FAMILIES)
    choices = "|".join(_any_case(name).replace("#", r"[1-9]\d*") for name in names)
    return rf"^({choices})(\..+)?$|{_VARIABLE}"


def _any_case(word: str) -> str:
    # JSON Schema's patterns have no flags.
    return "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in word)

"""TOML tables into structs, with errors that name the key and the mend.

No error repeats a value, since any value may be a password in the wrong place.
"""

import json
import os
import re
from difflib import get_close_matches
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Struct, inspect

from detector.errors import UsageError
from pipeline.config.schema import FileTable
from pipeline.secrets import redact

Key = tuple[str, ...]
Table = TypeVar("Table", bound=Struct)


class BadKey(UsageError):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{'.'.join(map(_spell, key))} {problem}")
        self.key, self.problem = key, problem


def _spell(name: str) -> str:
    """One part of a key, as it is written in TOML."""
    name = redact(name[:200])
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def check(kind: type[Table], table: dict[str, Any], key: Key = ()) -> Table:
    """`table` as a `kind`. Any key K can be given as K_env, naming a variable that holds it."""
    fields = {field.name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for typed, value in table.items():
        name = typed.removesuffix("_env")
        if name not in fields:
            raise BadKey((*key, typed), f"is not a known key; {_suggest(typed, list(fields))}")
        if name in values:
            raise BadKey((*key, name), f"is given beside {name}_env: keep one of them")
        if name != typed:
            value = _from_environment(value, (*key, typed))
        values[name] = _convert(fields[name].type, value, (*key, name))
    for name, field in fields.items():
        if field.required and name not in values:
            raise BadKey((*key, name), f"is missing: add it, or {name}_env")
    try:
        return kind(**values)
    except ValueError as error:  # from the struct's own __post_init__
        raise BadKey(key, f"is wrong: {error}") from None


def _from_environment(variable: object, key: Key) -> str:
    if isinstance(variable, str) and (value := os.environ.get(variable)):
        return value
    # What is not spelled like a variable's name may be the secret itself.
    if isinstance(variable, str) and re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+", variable):
        raise BadKey(key, f"names the environment variable {variable}, which is not set")
    raise BadKey(key, "must name an environment variable that is set")


def _suggest(typed: str, known: list[str]) -> str:
    typed = typed[:100].lower().replace("-", "_")
    stem = typed.removesuffix("_env")
    if stem not in known and stem in FileTable.__struct_fields__:
        return "move it to the top of the file, above the first [heading]"
    close = [name for name in known if name.startswith(stem)] or get_close_matches(stem, known)
    if close:
        return f"did you mean {close[0]}{typed.removeprefix(stem)}?"
    return f"the keys here are {', '.join(sorted(known))}"


def _convert(kind: Any, value: Any, key: Key) -> Any:
    """Descend through tables by hand, because msgspec leaves their keys out of its errors."""
    if get_origin(kind) in (Union, UnionType):
        kind, _none = get_args(kind)
    if isinstance(value, dict) and get_origin(kind) is dict:
        names, items = get_args(kind)
        return {
            _convert(names, name, (*key, name)): _convert(items, item, (*key, name))
            for name, item in value.items()
        }
    if isinstance(value, dict) and isinstance(kind, type) and issubclass(kind, Struct):
        return check(kind, value, key)
    try:
        return msgspec.convert(value, kind)
    except (msgspec.ValidationError, UnicodeError):
        raise BadKey(key, f"must be {_describe(inspect.type_info(kind))}") from None


def _describe(info: inspect.Type) -> str:
    match info:
        case inspect.Metadata(extra_json_schema={"description": description}):
            return str(description)
        case inspect.BoolType():
            return "true or false, without quotes"
        case inspect.IntType():
            return f"a whole number{_bounds(info)}"
        case inspect.FloatType():
            return f"a number{_bounds(info)}"
        case inspect.LiteralType():
            return " or ".join(map(json.dumps, info.values))
        case inspect.StructType() | inspect.DictType():
            return "a table, under a [heading] in single brackets"
        case inspect.CollectionType():
            return f"a list, each item {_describe(info.item_type)}"
        case _:
            return "text in quotes"


def _bounds(number: inspect.IntType | inspect.FloatType) -> str:
    limits = {"from": number.ge, "above": number.gt, "up to": number.le, "below": number.lt}
    return "".join(f" {word} {limit:,}" for word, limit in limits.items() if limit is not None)

"""TOML tables into structs, with errors that name the key and the mend.

No error repeats a value, since any value may be a password in the wrong place.
"""

import json
import os
import re
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Struct, inspect

from detector.errors import UsageError

Key = tuple[str | int, ...]
Table = TypeVar("Table", bound=Struct)


class BadKey(UsageError):
    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(f"{spell(key)} {problem}")
        self.key, self.problem = key, problem


def spell(key: Key) -> str:
    """A key as it is written in TOML; a position in a list counts from 1."""
    return "".join(map(_spell_part, key)).removeprefix(".")


def _spell_part(part: str | int) -> str:
    if isinstance(part, int):
        return f"[{part + 1}]"
    bare = re.fullmatch(r"[A-Za-z0-9_-]+", part)
    return f".{part[:100] if bare else json.dumps(part[:100], ensure_ascii=False)}"


def check(kind: type[Table], table: dict[str, Any], key: Key = ()) -> Table:
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    values = {}
    for name, value in table.items():
        if name not in fields and (plain := name.removesuffix("_env")) in fields:
            if plain in table:
                raise BadKey((*key, name), f"is given beside {plain}: keep one of them")
            name, value = plain, _from_environment(value, (*key, name))
        if name not in fields:
            raise BadKey((*key, name), f"is not a known key; {_suggest(name, list(fields))}")
        values[fields[name].name] = _convert(fields[name].type, value, (*key, name))
    for name, field in fields.items():
        if field.required and field.name not in values:
            raise BadKey((*key, name), f"is missing: add it, as {_describe(field.type)}")
    try:
        return kind(**values)
    except (ValueError, UsageError) as error:  # from the struct's own __post_init__
        raise BadKey(key, f"is wrong: {error}") from None


def _from_environment(variable: object, key: Key) -> str:
    if value := isinstance(variable, str) and os.environ.get(variable):
        return value
    # Anything not spelled like a variable's name may be the secret itself.
    if isinstance(variable, str) and re.fullmatch(r"[A-Z][A-Z0-9]*(_[A-Z0-9]+)+", variable):
        raise BadKey(key, f"names the environment variable {variable}, which is not set")
    raise BadKey(key, "must name an environment variable that is set")


def _suggest(name: str, known: list[str]) -> str:
    stem = name[:100].lower().replace("-", "_").removesuffix("_env")
    close = get_close_matches(stem, known, n=1) or [k for k in known if k.startswith(stem)]
    if close:
        return f"did you mean {close[0]}{'_env' if name.lower().endswith('_env') else ''}?"
    return f"the keys here are {', '.join(sorted(known))}"


def _convert(kind: Any, value: Any, key: Key) -> Any:
    """Descend through tables by hand, because msgspec leaves their keys out of its errors."""
    bare = _bare(kind)
    origin, inner = get_origin(bare), get_args(bare)
    if _is_table(bare) and isinstance(value, dict):
        return check(bare, value, key)
    if origin is dict and isinstance(value, dict):
        return {
            _convert(inner[0], name, (*key, name)): _convert(inner[1], item, (*key, name))
            for name, item in value.items()
        }
    if origin is tuple and _is_table(inner[0]) and isinstance(value, list):
        return tuple(_convert(inner[0], item, (*key, n)) for n, item in enumerate(value))
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        raise BadKey(key, f"must be {_describe(kind)}") from None


def _bare(kind: Any) -> Any:
    """A type without its bounds and its `| None`."""
    if get_origin(kind) in (Annotated, Union, UnionType):
        return _bare(next(part for part in get_args(kind) if part is not NoneType))
    return kind


def _is_table(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Struct)


def _describe(kind: Any) -> str:
    info = inspect.type_info(kind)
    match info.types[0] if isinstance(info, inspect.UnionType) else info:
        case inspect.Metadata(extra_json_schema={"description": description}):
            return str(description)
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType() as number:
            return f"a whole number{_bounds(number)}"
        case inspect.FloatType() as number:
            return f"a number{_bounds(number)}"
        case inspect.LiteralType(values=values):
            return " or ".join(map(json.dumps, values))
        case inspect.StructType() | inspect.DictType():
            return "a table, under a [heading] in single brackets"
        case inspect.CollectionType(item_type=inspect.StructType()):
            return "a list of tables, each under a [[heading]] in double brackets"
        case inspect.CollectionType():
            return f"a list, each item {_describe(get_args(_bare(kind))[0])}"
        case _:
            return "text in quotes"


def _bounds(number: inspect.IntType | inspect.FloatType) -> str:
    limits = {"from": number.ge, "above": number.gt, "up to": number.le, "below": number.lt}
    return "".join(f" {word} {limit:g}" for word, limit in limits.items() if limit is not None)

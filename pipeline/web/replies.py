"""The two kinds of answer that the page asks for."""

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import Response


def as_json(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), media_type="application/json")


def as_jpeg(jpeg: bytes | None) -> Response:
    if jpeg is None:
        raise HTTPException(404, "There is no such picture.")
    return Response(jpeg, media_type="image/jpeg")

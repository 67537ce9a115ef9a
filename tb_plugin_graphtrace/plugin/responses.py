"""HTTP responses."""

import gzip
from collections.abc import Iterable
from pathlib import Path

from werkzeug.wrappers import Request, Response

from ..views.encoding import PACKED_TYPE, encoded, packed

_STATIC = Path(__file__).parents[1] / "static"
_TYPES = {".js": "text/javascript", ".txt": "text/plain"}
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}
_COMPRESS_FROM = 1 << 14


def json_response(request: Request, payload: object, status: int = 200) -> Response:
    """Packed, if the request says that it can read that."""
    is_packed = status == 200 and PACKED_TYPE in request.accept_mimetypes.values()
    body = packed(payload) if is_packed else encoded(payload)
    response = Response(body, status, _HEADERS, PACKED_TYPE if is_packed else "application/json")
    response.vary.add("Accept")
    if len(body) > _COMPRESS_FROM and request.accept_encodings.quality("gzip"):
        response.set_data(gzip.compress(body, compresslevel=1))
        response.content_encoding = "gzip"
    return response


def error_response(request: Request, message: str, status: int = 200) -> Response:
    """What the user can mend is an answer like any other; a status of 400 or more would fill the console."""
    return json_response(request, {"error": message}, status)


def download_response(chunks: Iterable[bytes], name: str) -> Response:
    headers = _HEADERS | {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(chunks, 200, headers, "application/octet-stream")


def static_response(request: Request, name: str) -> Response:
    path = next((path for path in _STATIC.iterdir() if path.name == name and path.suffix in _TYPES), None)
    if path is None:
        return error_response(request, f"There is no file {name}.", 404)
    response = Response(path.read_bytes(), 200, _HEADERS, _TYPES[path.suffix])
    response.add_etag()
    return response.make_conditional(request)

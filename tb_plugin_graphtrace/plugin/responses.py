"""HTTP responses. TensorBoard imports this as it starts, so it imports none of the backend."""

import gzip
import json
from collections.abc import Iterable
from pathlib import Path

from werkzeug.wrappers import Request, Response

_STATIC = Path(__file__).parents[1] / "static"
_TYPES = {".js": "text/javascript", ".txt": "text/plain"}
_HEADERS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"}
_COMPRESS_FROM = 1 << 14


def data_response(request: Request, body: bytes, status: int = 200, kind: str = "application/json") -> Response:
    response = Response(body, status, _HEADERS, kind)
    if len(body) > _COMPRESS_FROM and request.accept_encodings.quality("gzip"):
        response.set_data(gzip.compress(body, compresslevel=1))
        response.content_encoding = "gzip"
    return response


def error_response(request: Request, message: str, status: int = 200) -> Response:
    """What the user can mend is an answer like any other; a status of 400 or more would fill the console."""
    return data_response(request, json.dumps({"error": message}).encode(), status)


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

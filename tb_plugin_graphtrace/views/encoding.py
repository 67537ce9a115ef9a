"""Payloads as JSON."""

import json


def encoded(payload: object) -> bytes:
    return json.dumps(payload, default=vars, separators=(",", ":"), allow_nan=False).encode()

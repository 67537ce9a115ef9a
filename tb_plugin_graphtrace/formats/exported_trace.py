"""How a trace that we exported begins, so that it is never taken for a profiler's."""

OPENING = b'{"otherData":{"writer":"GraphTrace"},"displayTimeUnit":"ms","traceEvents":['


def is_exported(head: bytes) -> bool:
    return head.startswith(OPENING)

"""Traces hold picoseconds; results are microseconds; people read whichever unit fits."""

PS_PER_US = 1_000_000


def microseconds(picoseconds: float) -> float:
    return round(float(picoseconds) / PS_PER_US, 3)


def duration_text(us: float) -> str:
    for unit, size in (("s", 1e6), ("ms", 1e3)):
        if abs(us) >= size * 0.9995:
            return f"{_three_digits(us / size)} {unit}"
    return f"{_three_digits(us)} µs"


def bytes_text(count: float) -> str:
    for unit, size in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= size:
            return f"{_three_digits(count / size)} {unit}"
    return f"{count:.0f} B"


def share_text(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%" if whole else "0%"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _three_digits(value: float) -> str:
    return f"{value:.{0 if abs(value) >= 99.95 or not value else 1 if abs(value) >= 9.995 else 2}f}"

"""What holds for the names of any framework: scopes are joined by "/", and copies are told apart by a number."""

import functools
import re
from collections.abc import Iterable, Sequence

from .coded import Coded, coded
from .texts import Texts, coded_texts

_SCOPE_NUMBERS = re.compile(r"(?:_\d+)+(?=/)")
_MANGLED = re.compile(r"_ZN?L?(?=\d)")
# With no namespace or template, as NCCL's are: its parameters hold a pointer, a template or a space.
_PLAIN_FUNCTION = re.compile(r"(\w*[kK]ernel\w*)\([^()]*[*< ][^()]*\)")
_LENGTH = re.compile(r"\d{1,4}")
_INNERMOST_BRACKETS = re.compile(r"<[^<>]*>|\([^()]*\)( const)?")
_NUMBER = re.compile(r"(?<=.)(?:_\d+)+$")


def scope_of(name: str) -> str:
    return name.rpartition("/")[0]


def leaf_of(name: str) -> str:
    return name.rpartition("/")[2]


def lies_in(name: str, scope: str) -> bool:
    """An op with a scope's very name, such as a loop, is part of it. Every name lies in the scope ""."""
    return not scope or name == scope or name.startswith(f"{scope}/")


def without_scope_numbers(name: str) -> str:
    """Shortens "net_1/dense_1_2/add_3" to "net/dense/add_3"."""
    return _SCOPE_NUMBERS.sub("", name)


@functools.lru_cache(maxsize=1 << 14)
def without_number(scope: str) -> str:
    """Shortens "dense_1_2" to "dense"."""
    return _NUMBER.sub("", scope)


def kernel_function(name: str) -> str:
    """Shortens "void cub::Reduce<float, 4>(float*, int)" to "Reduce", mangled or not. Any other name stays as it is."""
    if mangled := _MANGLED.match(name):
        return _last_mangled_part(name[mangled.end() :]) or name
    if plain := _PLAIN_FUNCTION.fullmatch(name):
        return plain[1]
    if not name.startswith("void ") and not (name.endswith(")") and "::" in name and " " in name):
        return name
    bare = name.replace("(anonymous namespace)", "")
    while (shorter := _INNERMOST_BRACKETS.sub("", bare)) != bare:
        bare = shorter
    return bare.strip().rpartition("::")[2].rpartition(" ")[2] or name


def _last_mangled_part(parts: str) -> str:
    """Gives the last of the parts of a mangled name, each of which is its length and then itself."""
    last = ""
    while length := _LENGTH.match(parts):
        end = length.end() + int(length[0])
        last, parts = parts[length.end() : end], parts[end:]
    return last


def scope_column(names: Sequence[str]) -> Coded[str]:
    """The scope of each name, so that a rule on scopes runs once per scope and not once per op."""
    return coded_texts(names.before_last("/")) if isinstance(names, Texts) else coded(map(scope_of, names))


class UniqueNames:
    """Hands out "a", then "a_2", "a_3" and so on."""

    def __init__(self, taken: Iterable[str] = (), separator: str = "_") -> None:
        self._separator = separator
        # With the last number that was tried after each, or many equal names would take quadratic time.
        self._taken = dict.fromkeys(taken, 1)

    def take(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._taken[wanted] += 1
            name = f"{wanted}{self._separator}{self._taken[wanted]}"
        self._taken[name] = 1
        return name

"""How the recorded script was set up, as far as that decides its speed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from .ops import Source


@dataclass(frozen=True)
class Setting:
    """An object or a switch, such as a DataLoader. Its framework's rules know what the options mean.

    One is the same everywhere: `period_us` is the least time from one batch of an input to the next.
    """

    name: str
    options: Mapping[str, bool | int | str]
    line: Source | None = None  # that made it
    statement: str | None = None


@dataclass(frozen=True)
class ChangedArgument:
    name: str
    position: int
    path: str  # to what changed within it, as in batch['tokens']
    change: Literal["value", "shape", "dtype", "structure"]
    type: str  # Python's, or an array's dtype
    shapes: Sequence[Sequence[int | None]]  # of an array, before and after


@dataclass(frozen=True)
class Recompiled:
    """A function that was traced or compiled again in the profiled steps, and how its last two calls differed."""

    function: str
    defined: Source | None  # None for a library's function
    is_decorated: bool
    called: Source | None
    times: int
    is_made_anew: bool
    arguments: Sequence[ChangedArgument]


@dataclass(frozen=True)
class CpuUse:
    """The cores that the process may use, and how many were busy on average in the profiled steps."""

    cores: int
    by_process: float
    by_step_thread: float | None


@dataclass(frozen=True)
class Settings:
    all: Sequence[Setting] = ()
    recompiled: Sequence[Recompiled] = ()
    definitions: Mapping[tuple[str, str], int] = field(default_factory=dict)  # lines, by file and function
    cpu: CpuUse | None = None

    def named(self, name: str) -> list[Setting]:
        return [each for each in self.all if each.name == name]

    def only(self, name: str) -> Setting | None:
        """Gives the one setting of this name, or None if there are several or none."""
        settings = self.named(name)
        return settings[0] if len(settings) == 1 else None

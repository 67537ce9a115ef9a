"""Finds the host that the others wait for.

In a synchronous job all iterations are equally long, so their length says nothing. But whoever reaches a collective
early waits in it, and whoever comes last does not. So the straggler is the host that spends least time in collectives.
That takes no common clock.
"""

import statistics
from collections.abc import Mapping
from typing import NamedTuple

from ...model.text import listed
from ...model.units import counted, duration_text, share_text
from ..budget import Part
from .summary import HostSummary, Quartiles

# Hosts whose iterations differ by more than this factor are not in step.
_IN_STEP = 1.25
# A smaller difference in waiting, as a share of the iteration, is no lag worth naming.
_NOTABLE_LAG = 0.05
_LISTED_HOSTS = 4
# Each follows "It spends 50 ms more than they do".
_SPENT: dict[Part, str] = {
    "compute": "computing",
    "copies": "copying between host and device",
    "input": "waiting for input",
    "host": "on host overhead within the step",
    "between_steps": "between steps",
}

Hosts = Mapping[str, HostSummary]


class Verdict(NamedTuple):
    straggler: str | None
    text: str
    lag_us: float | None = None  # how much longer even the next host waits
    cause: Part | None = None


def in_step(*hosts: HostSummary) -> bool:
    """A step alone says nothing about that: a host that comes late has the shortest."""
    lengths = [host.iteration_us for host in hosts if host.to_next_step]
    return not lengths or max(lengths) <= _IN_STEP * min(lengths)


def find_straggler(hosts: Hosts) -> Verdict:
    if len(hosts) < 2:
        return Verdict(None, "One host alone cannot show who waits for whom.")
    exchanging = {name: host for name, host in hosts.items() if host.exchanges}
    if len(exchanging) < 2:
        which = f"Only {next(iter(exchanging))} has a" if exchanging else "No host has a"
        why = f"{which} collective in its trace, so the files cannot show who waits for whom."
        return Verdict(None, why if in_step(*hosts.values()) else f"{why} {_lengths(hosts)}")
    if not in_step(*exchanging.values()):
        why = "The hosts are not in step, or were profiled over different steps, so their waits cannot be compared."
        return Verdict(None, f"{why} {_lengths(exchanging)}")
    return _among(exchanging)


def _lengths(hosts: Hosts) -> str:
    first, *_, last = sorted(hosts, key=lambda name: hosts[name].iteration_us)
    shortest, longest = (duration_text(hosts[name].iteration_us) for name in (first, last))
    return f"An iteration takes from {shortest} on {first} to {longest} on {last}."


def _among(hosts: Hosts) -> Verdict:
    waits = {name: host.pace["communication"] for name, host in hosts.items()}
    names = sorted(waits, key=lambda name: waits[name].median)
    iteration = statistics.median(host.iteration_us for host in hosts.values())
    notable = _NOTABLE_LAG * iteration

    def waits_longer(one: Quartiles, other: Quartiles) -> bool:
        return one.median - other.median > notable and one.low > other.high

    # The late hosts are those before the first clear step up in waiting.
    steps_up = (at for at in range(1, len(names)) if waits_longer(waits[names[at]], waits[names[at - 1]]))
    late = next(steps_up, None)
    least, most = waits[names[0]].median, waits[names[-1]].median
    if late == 1:
        return _straggler(hosts, names[0], waits[names[1]].median - least, iteration)
    if late is not None:
        lag = duration_text(waits[names[late]].median - waits[names[late - 1]].median)
        group = listed(names[:late], _LISTED_HOSTS)
        rest = f"{names[late]} waits" if late == len(names) - 1 else "the others wait at least"
        return Verdict(None, f"No single straggler: {late} hosts are late ({group}), and {rest} {lag} longer.")
    if verdict := _late_in_slow_steps(hosts, iteration):
        return verdict
    if most - least <= notable:
        return Verdict(
            None,
            f"No straggler: the hosts wait equally long in collectives, to within {_NOTABLE_LAG:.0%} of an iteration.",
        )
    return Verdict(
        None,
        f"No clear straggler: {names[-1]} waits {duration_text(most - least)} longer in collectives than {names[0]}, "
        "but no host is well behind all others in most iterations.",
    )


def _late_in_slow_steps(hosts: Hosts, iteration: float) -> Verdict | None:
    """A host that stalls now and then moves no median. All then have slow steps, and the others spend them waiting."""
    stalls = {name: host.stalls for name, host in hosts.items() if host.stalls}
    if len(stalls) < len(hosts):
        return None
    name, following, *_ = sorted(stalls, key=lambda each: stalls[each].parts["communication"])
    own = stalls[name]
    lag = stalls[following].parts["communication"] - own.parts["communication"]
    if lag <= max(_NOTABLE_LAG * iteration, own.parts["communication"]):
        return None
    text = (
        f"{name} is the straggler, in {own.steps} slow steps. It loses time to {own.cause}. That keeps "
        f"{'the others' if len(hosts) > 2 else following} in collectives for {duration_text(lag)} of the mean "
        f"iteration ({share_text(lag, iteration)})."
    )
    return Verdict(name, text, round(lag, 3), max(_SPENT, key=own.parts.__getitem__))


def _straggler(hosts: Hosts, name: str, lag: float, iteration: float) -> Verdict:
    own, others = hosts[name], {other: host for other, host in hosts.items() if other != name}
    excess = {
        part: own.pace[part].median - statistics.median(host.pace[part].median for host in others.values())
        for part in _SPENT
    }
    cause = max(excess, key=excess.__getitem__)
    who, they = ("The others wait", "they do") if len(others) > 1 else (f"{next(iter(others))} waits", "that host")
    sentences = [
        f"{name} is the straggler.",
        f"{who} {'at least ' if len(others) > 1 else ''}{duration_text(lag)} longer in collectives, "
        f"{share_text(lag, iteration)} of an iteration.",
    ]
    explains = excess[cause] > _NOTABLE_LAG * iteration
    if explains:
        subject = f"Its device {own.pace_device}" if own.pace_device and cause == "compute" else name
        sentences.append(f"{subject} spends {duration_text(excess[cause])} more than {they} {_SPENT[cause]}.")
    if (fewest := min(host.iterations for host in hosts.values())) < 3:
        sentences.append(f"This rests on only {counted(fewest, 'iteration')}.")
    return Verdict(name, " ".join(sentences), round(lag, 3), cause if explains else None)

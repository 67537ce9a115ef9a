"""Our tab against the Graphs tab."""

from collections.abc import Iterator
from pathlib import Path

import workloads
from harness import Result, Setup, disk_cache, linked_copies, tensorboard
from tabs import LIMIT_SECONDS, window

SCOPES = {"densenet201": 1 / 20, "Adam": 1 / 50}
# The Graphs tab gives up on a long chain without a word.
_BLANK_SECONDS = 60


def densenet(setup: Setup) -> Iterator[Result]:
    logdir = workloads.densenet(setup.tensorflow)

    def both() -> dict[str, float]:
        with linked_copies(logdir) as copy:
            return _graphs_tab(setup, copy) | _our_tab(copy) | _restarted(copy)

    took, peer = setup.median(both), "Graphs tab"
    yield Result("To the first drawn graph, from cold", took["cold graph"], "s", peer, took["their graph"], 1)
    yield Result("To the graph with its times, from cold", took["cold"], "s")
    yield Result(
        "To the graph with its times, once the server has the report",
        took["warm"],
        "s",
        peer,
        took["their graph"],
        1 / 2,
    )
    yield Result("The same after a restart", took["second start"], "s", "The first start", took["first start"], 1 / 4)
    for scope, target in SCOPES.items():
        yield Result(f"Open the scope {scope}", took[scope], "s", peer, took[f"their {scope}"], target)
    yield Result("Change the step range", took["steps"], "s", "our cold load", took["cold"], 1 / 20)
    yield Result(
        "A what-if: from a click on an op to its slider", took["what if"], "s", "our cold load", took["cold"], 1 / 10
    )
    for pane in ("graph", "timeline"):
        yield Result(f"Pan and zoom the {pane}: median frame", took[f"{pane} median"], "ms")
        yield Result(f"Pan and zoom the {pane}: 95th percentile frame", took[f"{pane} p95"], "ms")
        yield Result(
            f"Pan and zoom the {pane}: longest task (0: none over 50 ms)", took[f"{pane} task"], "ms", target=100
        )


def _graphs_tab(setup: Setup, logdir: Path) -> dict[str, float]:
    with tensorboard(logdir, setup.peer) as server, window(server) as browser:
        took = {"their graph": browser.open_graphs_tab()}
        return took | {f"their {scope}": browser.open_scope_in_graphs_tab(scope) for scope in SCOPES}


def _our_tab(logdir: Path) -> dict[str, float]:
    with tensorboard(logdir) as server:
        with window(server) as browser:
            took = {"cold graph": browser.open_our_tab()}
            took["cold"] = took["cold graph"] + browser.wait_for_times()
        with window(server) as browser:
            took["warm"] = browser.open_our_tab() + browser.wait_for_times()
            took["what if"] = browser.what_if(row=2)
            took["steps"] = browser.choose_steps()
            took |= {scope: browser.open_scope(scope) for scope in SCOPES}
            browser.show_whole_graph()
            took |= {f"graph {name}": value for name, value in browser.pan_and_zoom(".graph-pane").items()}
            browser.frame.get_by_role("button", name="Whole trace").click()
            return took | {f"timeline {name}": value for name, value in browser.pan_and_zoom(".tracks canvas").items()}


def _restarted(logdir: Path) -> dict[str, float]:
    took = {}
    with disk_cache():
        for turn in ("first start", "second start"):
            with tensorboard(logdir) as server, window(server) as browser:
                took[turn] = browser.open_our_tab() + browser.wait_for_times()
                browser.settle()
    return took


def large_graphs(setup: Setup) -> Iterator[Result]:
    def both(logdir: Path, limit: float) -> dict[str, float]:
        took = {}
        for ours in (False, True):
            with tensorboard(logdir) if ours else tensorboard(logdir, setup.peer) as server, window(server) as browser:
                before, name = browser.cpu_seconds(), "ours" if ours else "theirs"
                took[name] = browser.open_our_tab() if ours else browser.open_graphs_tab(limit)
                took[f"{name} cpu"] = browser.cpu_seconds() - before
        return took

    chain = both(workloads.flat_chain(10_000), _BLANK_SECONDS)
    yield Result("Open a chain of 10,000 ops", chain["ours"], "s", "Graphs tab", chain["theirs"])
    took = setup.median(lambda: both(workloads.nested(100_000), LIMIT_SECONDS))
    yield Result(
        "Open 100,000 ops in nested scopes: CPU", took["ours cpu"], "s", "Graphs tab", took["theirs cpu"], 1 / 2
    )
    yield Result("Open 100,000 ops in nested scopes: time", took["ours"], "s", "Graphs tab", took["theirs"])

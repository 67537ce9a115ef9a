"""The tab on a million ops, and the exported page of a long trace."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import workloads
from harness import Result, Setup, command_cost, tensorboard
from tabs import Window, window

from tb_plugin_graphtrace.formats.protos import XSpace

_PATIENCE_SECONDS = 900
_LONGEST_TASK_MS = 100
_EVENT_PS = 10**7
_EVENTS_A_STEP = 10


def actions(browser: Window) -> dict[str, Callable[[], object]]:
    """What a user does with `workloads.nested`, each where the last left off.

    Elements are found by CSS, since a search by role would itself be a long task.
    """
    frame = browser.frame
    table, graph = frame.locator(".dock-table"), frame.locator(".graph-pane")
    search, grid = frame.locator("#search"), table.locator(".grid")

    def listed() -> None:
        browser.measure("", "ours().querySelector('.grid[aria-busy=false]')")

    def press(name: str) -> None:
        table.locator("button", has_text=name).first.click()
        listed()

    def find(text: str) -> None:
        search.press_sequentially(text, delay=100)
        search.press("Enter")
        listed()
        search.press("Escape")

    def open_in_table() -> None:
        press("Scopes")
        for row in range(3):
            table.locator("tbody tr").nth(row).click()
            listed()

    def open_in(mode: str) -> None:
        graph.locator("button", has_text=mode).first.click()
        for _ in range(3):
            browser.measure("", "ours().querySelector('.graph-pane[data-layout=done]')")
            graph.locator("[data-open=false]").first.dispatch_event("dblclick")
            browser.settle()

    return {
        "search": lambda: find("layer3/op"),
        "sort": lambda: [press(heading) for heading in ("Name", "Name", "Per step")],
        "scroll and select an op": lambda: (grid.press("End"), table.locator("tbody tr").last.click()),
        "open scopes in the table": open_in_table,
        "open groups in Model": lambda: open_in("Model"),
        "open scopes in Graph": lambda: open_in("Graph"),
        "select every op, by type": lambda: (press("Types"), table.locator("tbody tr").first.click()),
    }


def million_ops_in_the_tab(_: Setup) -> Iterator[Result]:
    """It runs once, since it takes minutes."""
    with tensorboard(workloads.nested(1_000_000, 3)) as server, window(server) as browser:
        browser.page.set_default_timeout(_PATIENCE_SECONDS * 1000)
        browser.watch_tasks()
        seconds = browser.open_our_tab(_PATIENCE_SECONDS) + browser.wait_for_times(_PATIENCE_SECONDS)
        yield Result("A million ops: to the model with its times, from cold", seconds, "s")
        browser.settle(_PATIENCE_SECONDS)
        yield Result("A million ops: sent to open the tab", browser.megabytes_received(), "MB")
        yield Result("A million ops, open: longest task", browser.longest_task(), "ms", target=_LONGEST_TASK_MS)
        for name, action in actions(browser).items():
            action()
            browser.settle(_PATIENCE_SECONDS)
            yield Result(f"A million ops, {name}: longest task", browser.longest_task(), "ms", target=_LONGEST_TASK_MS)


def write_sparse_profile(folder: Path, ops: int, steps: int) -> None:
    """Each step runs the next ten of the ops."""
    space = XSpace()
    plane = space.planes.add(name=b"/host:CPU", stat_metadata=[{"key": 1, "value": {"name": b"step_num"}}])
    for key, name in enumerate(["train", *(f"layer{op // 10}/op{op % 10}:Neg" for op in range(ops))], 1):
        plane.event_metadata.add(key=key).value.name = name.encode()
    markers, events = plane.lines.add(name=b"python").events, plane.lines.add(name=b"worker").events
    length = (_EVENTS_A_STEP + 1) * _EVENT_PS
    for step in range(steps):
        number = {"metadata_id": 1, "int64_value": step}
        markers.add(metadata_id=1, offset_ps=step * length, duration_ps=length - 1, stats=[number])
        for slot in range(_EVENTS_A_STEP):
            key, start = (step * _EVENTS_A_STEP + slot) % ops + 2, step * length + slot * _EVENT_PS
            events.add(metadata_id=key, offset_ps=start, duration_ps=_EVENT_PS // 2 + step * 7919 % 10**6)
    (folder / "host.xplane.pb").write_bytes(space.SerializeToString())


def long_export(setup: Setup) -> Iterator[Result]:
    def cost(steps: int) -> dict[str, float]:
        with tempfile.TemporaryDirectory() as folder:
            logs, page = Path(folder, "logs"), Path(folder, "page.html")
            logs.mkdir()
            write_sparse_profile(logs, 3000, steps)
            command = Path(sys.executable).with_name("graphtrace"), "export", logs, "--to", "html", "-o", page
            return setup.median(lambda: command_cost(*command)) | {"size": page.stat().st_size / 1e6}

    short, long = cost(10_000), cost(100_000)
    for what, key, unit in (("time", "s", "s"), ("peak memory", "MB", "MB"), ("size", "size", "MB")):
        work = f"HTML export of 3,000 ops and 100,000 steps of 10 events: {what}"
        yield Result(work, long[key], unit, "10,000 steps", short[key], 10)

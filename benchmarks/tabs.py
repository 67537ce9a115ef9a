"""Drives our tab and TensorBoard's Graphs tab in Chromium.

TensorBoard first loads on a neutral tab and settles, and the clock starts at the click. That leaves its shell out.
"""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness import Server
from playwright.sync_api import Error, Frame, Page, sync_playwright

_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"),
    *("--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
]
_IDLE_CPU_SECONDS = 0.03
LIMIT_SECONDS = 180

# Waits for a test to pass, and for the frame after that, and gives the seconds since `action` began.
_MEASURE = """
performance.setResourceTimingBufferSize(100000);
window.measure = async (action, test, limit) => {
  const start = performance.now();
  action();
  while (!test()) {
    if (performance.now() - start > limit * 1000) return null;
    await new Promise((done) => setTimeout(done, 10));
  }
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return (performance.now() - start) / 1000;
};
window.ours = () => document.querySelector('iframe[src$="name=graphtrace"]')?.contentDocument;
window.scene = () => {
  const path = ['tf-graph-dashboard', 'tf-graph-board', 'tf-graph', 'tf-graph-scene'];
  return path.reduce((root, name) => root?.querySelector(name)?.shadowRoot, document);
};
window.showTab = (name) => document.querySelector(`.plugin-name[data-plugin-id="${name}"]`).click();
window.doubleClick = (element) => element.dispatchEvent(new MouseEvent('dblclick', { bubbles: true }));
"""
_OURS_DRAWN = "ours()?.querySelector('.graph-pane[data-layout=done] [data-key]')"


class Window:
    def __init__(self, page: Page, system: Any, server: Server) -> None:
        self.page, self._system, self._server = page, system, server

    def cpu_seconds(self) -> float:
        """Of the server and of the page's processes, its workers included."""
        processes = self._system.send("SystemInfo.getProcessInfo")["processInfo"]
        return self._server.cpu_seconds() + sum(each["cpuTime"] for each in processes if each["type"] == "renderer")

    def settle(self, limit: float = 30) -> None:
        before, deadline = -1.0, time.monotonic() + limit
        while (now := self.cpu_seconds()) - before > _IDLE_CPU_SECONDS and time.monotonic() < deadline:
            before = now
            self.page.wait_for_timeout(400)

    def measure(self, action: str, test: str, limit: float = LIMIT_SECONDS) -> float:
        """Infinite if it never comes to pass."""
        try:
            seconds = self.page.evaluate(f"measure(() => {{ {action} }}, () => {test}, {limit})")
        except Error as error:
            if "crash" not in str(error):
                raise
            seconds = None
        return float("inf") if seconds is None else seconds

    def open_graphs_tab(self, limit: float = LIMIT_SECONDS) -> float:
        return self.measure("showTab('graphs')", "scene()?.querySelector('g.node')", limit)

    def open_scope_in_graphs_tab(self, scope: str) -> float:
        self.settle()
        action = f"doubleClick(scene().querySelector('g.node[data-name=\"{scope}\"] > .nodeshape'))"
        return self.measure(action, f"scene().querySelector('g.node[data-name^=\"{scope}/\"]')")

    def open_our_tab(self, limit: float = LIMIT_SECONDS) -> float:
        return self.measure("showTab('graphtrace')", _OURS_DRAWN, limit)

    def wait_for_times(self, limit: float = LIMIT_SECONDS) -> float:
        loaded = "ours().querySelector('main[aria-busy=false]') && ours().querySelector('.gn-track')"
        return self.measure("", f"{loaded} && {_OURS_DRAWN}", limit)

    @property
    def frame(self) -> Frame:
        return next(frame for frame in self.page.frames if frame.url.endswith("name=graphtrace"))

    def watch_tasks(self) -> None:
        self.page.evaluate("""() => {
          window.tasks = [];
          new PerformanceObserver((list) => tasks.push(...list.getEntries().map((each) => each.duration)))
            .observe({ type: 'longtask' });
        }""")

    def longest_task(self) -> float:
        """In milliseconds, since the last call. It is 0 if none took 50."""
        return max(self.page.evaluate("tasks.splice(0)"), default=0)

    def megabytes_received(self) -> float:
        sizes = "performance.getEntriesByType('resource').map((each) => each.encodedBodySize)"
        return sum(self.frame.evaluate(sizes)) / 1e6

    def what_if(self, row: int) -> float:
        """From a click on a row of the table to the slider's answer."""
        self.settle()
        self.page.evaluate("window.shown = ours().querySelector('.what-if')")
        answered = "ours().querySelector('.what-if') !== shown && ours().querySelector('.what-if output b')"
        return self.measure(f"ours().querySelectorAll('tbody tr')[{row}].click()", answered)

    def show_whole_graph(self) -> None:
        self.frame.locator(".graph-pane").get_by_text("Graph", exact=True).click()
        self.settle()
        self.frame.locator(".graph-pane").get_by_role("button", name="Fit").click()
        self.settle()

    def open_scope(self, scope: str) -> float:
        self.show_whole_graph()
        node = f'[data-kind=scope][data-place="{scope}"]'
        drawn = f"ours().querySelector('.graph-pane[data-layout=done] {node}[data-open=true]')"
        return self.measure(f"doubleClick(ours().querySelector('{node}'))", drawn)

    def choose_steps(self) -> float:
        """Drags over some of the step bars, and times from the release to the new totals."""
        self.settle()
        box = self.frame.locator(".step-bars").bounding_box()
        assert box
        middle = box["y"] + box["height"] / 2
        self.page.mouse.move(box["x"] + box["width"] * 0.2, middle)
        self.page.mouse.down()
        self.page.mouse.move(box["x"] + box["width"] * 0.7, middle)
        self.page.evaluate("""() => {
          const text = () => ours().querySelector('tbody').textContent, before = text();
          const start = () => { window.chosen = measure(() => {}, () => text() !== before, 60); };
          ours().addEventListener('pointerup', start, true);
        }""")
        self.page.mouse.up()
        return self.page.evaluate("window.chosen")

    def pan_and_zoom(self, selector: str) -> dict[str, float]:
        """Milliseconds between frames, and of the longest task, while the mouse drags and scrolls over a pane."""
        self.settle()
        box = self.frame.locator(selector).first.bounding_box()
        assert box
        x, y, mouse = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, self.page.mouse
        self.watch_tasks()
        self.page.evaluate("""() => {
          window.frames_ = [];
          const mine = frames_, tick = (time) => { mine.push(time); requestAnimationFrame(tick); };
          requestAnimationFrame(tick);
        }""")
        for direction in (-1, -1, 1, 1):
            mouse.move(x, y)
            for _ in range(12):
                mouse.wheel(0, 100 * direction)
            mouse.down()
            mouse.move(x + 200 * direction, y + 20 * direction, steps=30)
            mouse.up()
        times = self.page.evaluate("frames_")
        gaps = sorted(after - before for before, after in itertools.pairwise(times))
        return {"median": gaps[len(gaps) // 2], "p95": gaps[len(gaps) * 95 // 100], "task": self.longest_task()}


@contextmanager
def window(server: Server) -> Iterator[Window]:
    """A new browser, with nothing cached."""
    while not server.get("data/plugin/graphs/info"):
        time.sleep(0.1)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"], args=_FLAGS)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.add_init_script(_MEASURE)
        page.goto(f"{server.url}#text")
        page.locator('.plugin-name[data-plugin-id="graphs"]').wait_for()
        opened = Window(page, browser.new_browser_cdp_session(), server)
        opened.settle()
        yield opened
        browser.close()

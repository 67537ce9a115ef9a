import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browser.server import copy_logs, tensorboard
from browser.tab import FRAME, Tab, link
from playwright.sync_api import Browser, ConsoleMessage, Page, Request, WebError, expect, sync_playwright
from support import DEMO_LOGS, LOGS

# Only a failing test waits this long.
expect.set_options(timeout=30_000)

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
    # TensorBoard's own pages name a few outside hosts.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="session")
def chromium() -> Iterator[Browser]:
    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    assert path, "Install Chromium, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


def _is_ours(url: str) -> bool:
    return "/plugin/graphtrace/" in url or url.endswith("?name=graphtrace") or url.startswith(("file:", "blob:"))


@pytest.fixture
def page(chromium: Browser) -> Iterator[Page]:
    """A page that fails its test on any console error, exception or outside request of ours."""
    faults: list[str] = []

    def on_console(message: ConsoleMessage) -> None:
        # A test may stop its own TensorBoard while a late request is on its way.
        is_late = "net::ERR_CONNECTION_" in message.text or "net::ERR_EMPTY_RESPONSE" in message.text
        if message.type == "error" and _is_ours(message.location["url"]) and not is_late:
            faults.append(f"console: {message.text} ({message.location['url']})")

    def on_exception(thrown: WebError) -> None:
        stack = thrown.error.stack or ""
        if "/plugin/graphtrace/" in stack or "file:" in stack:
            faults.append(f"exception: {stack}")

    def on_request(request: Request) -> None:
        target = urlsplit(request.url)
        if target.scheme.startswith("http") and target.hostname != "127.0.0.1" and _is_ours(request.frame.url):
            faults.append(f"outside request: {request.url}")

    with chromium.new_context(viewport={"width": 1280, "height": 720}) as context:
        context.on("console", on_console)
        context.on("weberror", on_exception)
        context.on("request", on_request)
        yield context.new_page()
    assert not faults


@pytest.fixture(scope="session")
def logdir(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A copy of demo_logs' runs and of every case in tests/logs. A test may add a run, but changes none."""
    cases = [case for folder in (DEMO_LOGS, LOGS) for case in folder.iterdir() if case.is_dir()]
    return copy_logs(tmp_path_factory.mktemp("logs"), *cases)


@pytest.fixture(scope="session")
def url(logdir: Path) -> Iterator[str]:
    with tensorboard("--logdir", logdir) as address:
        yield address


@pytest.fixture
def visit(page: Page) -> Callable[..., Tab]:
    """`visit(url, run="cnn", mode="graph")` opens the tab of any TensorBoard on that view."""

    def visit(url: str, **view: str) -> Tab:
        page.goto(link(url, **view))
        return Tab(page, page.frame_locator(FRAME)).ready()

    return visit


@pytest.fixture
def open_run(visit: Callable[..., Tab], url: str) -> Callable[..., Tab]:
    """`open_run("keras3.16-first-batch/train", mode="graph")` opens a run of the shared TensorBoard."""
    return lambda run, **view: visit(url, run=run, **view)

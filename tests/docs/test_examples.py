"""The examples that need no framework. test_recording.py has the others."""

import re

import pytest
from docs.pages import PAGES, TUTORIAL

from docs import pages, stand_ins

OTHERS = [page for page in PAGES if page != TUTORIAL]
COMMANDS = [pytest.param(command, id=f"{page.name}: {command}") for page in OTHERS for command in pages.commands(page)]
READING = [page for page in OTHERS if pages.snippets(page) and not any(map(pages.records, pages.snippets(page)))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return stand_ins.lay_out(tmp_path_factory.mktemp("reader"))


@pytest.fixture
def at_home(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("HOME", str(folder))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command(command, cli, at_home, monkeypatch):
    variables, arguments = pages.parsed(command)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = cli(*arguments)
    assert done.status in ((0, 1) if "--fail-over" in command else (0,)), done.err
    assert done.out or "Wrote" in done.err


@pytest.mark.parametrize("page", READING, ids=lambda page: page.name)
def test_the_snippets_of_a_page(page, at_home):
    variables = {}
    for block in pages.snippets(page):
        block.run(page, variables)


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", pages.prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", pages.prose(page))):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in _anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_no_block_is_missed_and_few_are_excused():
    texts = [page.read_text(encoding="utf-8") for page in PAGES]
    blocks = [block for text in texts for block in pages.blocks_in(text)]
    assert 2 * len(blocks) == sum(len(re.findall(r"^ *(?:```|~~~)", text, re.MULTILINE)) for text in texts)
    assert {block.language for block in blocks} <= {*pages.SHELLS, "python", "py", "text", "json", "diff"}
    assert sum(bool(block.excuse) for block in blocks) <= len(blocks) / 5
    assert len(COMMANDS) > 30 and READING


def test_how_a_page_is_read(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "Try `graphtrace ops demo_logs` or `graphtrace ops LOGDIR`.\n\n"
        "```\n$ A=1 graphtrace ops logs \\\n  --filter 'a|b' | head  # the first\nRun . · no trace\n```\n\n"
        "<!-- not run: it needs a cluster -->\n```\ngraphtrace hosts logs\n```\n"
    )
    assert list(map(pages.parsed, pages.commands(page))) == [
        ({"A": "1"}, ["ops", "logs", "--filter", "a|b"]),
        ({}, ["ops", "demo_logs"]),
    ]

"""The examples in the README and the manual."""

import itertools
import re
import shlex
import textwrap
from dataclasses import dataclass

from support import ROOT

TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(
    r"(?:^ *<!-- not run: (?P<excuse>.+) -->\n+)?"
    r'^ *```(?P<language>\w*)(?: title="(?P<file>.+)")?\n'
    r"(?P<text>(?s:.*?))^ *```$",
    re.MULTILINE,
)
_OUR_COMMAND = re.compile(r"(?:\$ )?(?:\w+=\S+ )*(?:graphtrace|python -m tb_plugin_graphtrace)(?: |$)")
_NEEDS_A_FRAMEWORK = re.compile(r"\bcapture\b|\b(?:tf|tensorflow|keras|jax|flax|torch)\b[. \n]")
SHELLS = ("", "sh", "bash", "shell", "console")


@dataclass(frozen=True)
class Block:
    line: int  # of its first line of text
    language: str
    file: str | None  # what the reader is to save it as
    text: str
    excuse: str | None  # why it is not run

    @property
    def lines(self):
        return self.text.replace("\\\n", " ").splitlines()

    def run(self, page, variables):
        """A traceback names the page and its line."""
        refuse_other_hosts(self.text)
        exec(compile("\n" * (self.line - 1) + self.text, str(page), "exec"), variables)


def blocks_in(text):
    return [
        Block(
            line=text.count("\n", 0, found.start("text")) + 1,
            language=found["language"],
            file=found["file"],
            text=textwrap.dedent(found["text"]),
            excuse=found["excuse"],
        )
        for found in _FENCED.finditer(text)
    ]


def runnable(page):
    return [block for block in blocks_in(page.read_text(encoding="utf-8")) if not block.excuse]


def prose(page):
    return _FENCED.sub("", page.read_text(encoding="utf-8"))


def snippets(page):
    return [block for block in runnable(page) if block.language in ("python", "py")]


def records(block):
    return bool(_NEEDS_A_FRAMEWORK.search(re.sub(r"#.*", "", block.text)))


def commands(page):
    """Ours in a shell's blocks, whose other lines are output or other programs; and inline, those on the demo logs."""
    fenced = [line for block in runnable(page) if block.language in SHELLS for line in block.lines]
    inline = [span for span in re.findall(r"`([^`]+)`", prose(page)) if "demo_logs" in span]
    return [line.removeprefix("$ ") for line in (*fenced, *inline) if _OUR_COMMAND.match(line)]


def parsed(command):
    """Its variables, and its arguments up to any pipe or redirection."""
    refuse_other_hosts(command)
    words = shlex.split(command.replace("python -m tb_plugin_graphtrace", "graphtrace"), comments=True)
    start = words.index("graphtrace")
    arguments = itertools.takewhile(lambda word: not re.match(r"[|;&]|\d?>", word), words[start + 1 :])
    return dict(word.split("=", 1) for word in words[:start]), list(arguments)


def refuse_other_hosts(example):
    assert "://" not in example and "--scheduler" not in example, "It names a host. Mark it <!-- not run: REASON -->."

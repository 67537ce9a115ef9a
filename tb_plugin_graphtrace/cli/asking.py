"""Asks any question from the command line: one line of header, the answer, and then the remarks."""

import inspect
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import Any

from ..logdir.cache.folder import writing_behind
from ..model.progress import stage
from ..questions import question_named
from ..questions.declaration import Question
from ..questions.shared.summary import header
from ..questions.subject import Subject
from ..render.data import Records, json_of, write_csv
from ..render.page import Medium, Remark, laid_out
from ..render.results import Result
from ..render.text import pieces_of_text
from .arguments import add_options
from .opening import opened
from .output import print_remarks

_TABLE_ROWS = 30
_WORKING = "Working out the answer"


def add_arguments(parser: ArgumentParser) -> None:
    question = question_named(parser.get_default("command"))
    add_options(parser, question.options, of_report=question.needs != "files")


def run(arguments: Namespace) -> int:
    question = question_named(arguments.command)
    with writing_behind(), opened(arguments) as (subject, remarks):
        with stage(_WORKING):
            if question.needs == "times":
                subject.require_times()
            result = _called(question.command or question.answer, subject, arguments)
        if arguments.format == "table":
            remarks += _print_page(question, subject, result, arguments)
        else:
            _print_data(result, arguments)
        remarks += result._remarks()
        sys.stdout.flush()
    verdicts = list(_called(question.check, result, arguments)) if question.check else []
    print_remarks(verdicts)
    return int(any(each.level == "failure" for each in verdicts))


def _called(function: Callable[..., Any], first: object, arguments: Namespace) -> Any:
    """Calls a function, and gives each of its other parameters the option of its name."""
    names = list(inspect.signature(function).parameters)[1:]
    return function(first, **{name: getattr(arguments, name) for name in names if name in arguments})


def _print_page(question: Question, subject: Subject, result: Result, arguments: Namespace) -> list[Remark]:
    limit = (arguments.top or _TABLE_ROWS) if "top" in arguments else None
    with stage(_WORKING):
        headers = [header(each.study, each.stats) for each in (subject, *subject.others) if each.is_open]
        page = [*headers, "", *result._page(), *(question.in_terminal(subject, result) if question.in_terminal else ())]
        parts = list(laid_out(page, Medium(lambda rows: limit or rows, "See --top and --format.")))
    for piece in pieces_of_text(part for part in parts if not isinstance(part, Remark)):
        print(piece, end="")
    print()
    return [part for part in parts if isinstance(part, Remark)]


def _print_data(result: Result, arguments: Namespace) -> None:
    if top := getattr(arguments, "top", None):
        result = result._first(top)
    with stage(_WORKING):
        data = result._records() if arguments.format == "csv" else result._document()
    # What goes to a terminal, or through a pipe to one, must not meet the line of progress.
    is_file = sys.stdout.seekable() and not sys.stdout.isatty()
    with stage("Writing the answer" if is_file else ""):
        if isinstance(data, Records):
            write_csv(data, sys.stdout)
        else:
            for piece in json_of(data):
                print(piece, end="")
            print()

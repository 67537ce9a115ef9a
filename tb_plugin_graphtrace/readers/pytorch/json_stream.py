"""Reads the one long array of a JSON file a few megabytes at a time.

A block is cut where one object seems to end and the next to begin. A wrong cut leaves brackets open, so the parser
refuses it, and an earlier one is tried.
"""

import codecs
import contextlib
import io
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, Generic, TypeVar

import msgspec

from ...model.messages import UnreadableError
from ...model.second_core import has_second_core, on_two_cores

T = TypeVar("T")
R = TypeVar("R")

# Small enough that a block's objects stay in the processor's cache.
_BLOCK_BYTES = 1 << 19
_BLOCKS_IN_STRETCH = 8
_TAIL_BYTES = 1 << 15
_CUTS_TRIED = 3
# No object is this long, so a file with no place to cut for so long is damaged.
_LONGEST_OBJECT = 1 << 27
_NO_VALUES = re.compile(r"(?<=[:,\[])(\s*)(N/A|-?nan|-?inf|NaN|-?Infinity)(?=\s*[,}\]])")
_NAME = re.compile(r'("name":\s*")((?:(?!"name":).)*?)("\s*,\s*"(?:pid|ph|id|ts|cat|ctrl_deps)":)')
_STRAY_BACKSLASH = re.compile(r'(\\["\\/bfnrtu])|\\')
_LAST_COMMA = re.compile(r",\s*(?=[}\]])")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


def whole_or_float(text: str) -> int | float:
    """A JSON number with a point in it. Some programs write 8 as 8.0."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) <= 2**64 else number


def utf8_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """A JSON text in any encoding that the standard allows, as blocks of UTF-8."""
    first = stream.read(_BLOCK_BYTES)
    blocks = itertools.chain([first], iter(lambda: stream.read(_BLOCK_BYTES), b""))
    if (encoding := json.detect_encoding(first)) == "utf-8":
        return blocks
    return (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))


def _plain_file(stream: IO[bytes]) -> int | None:
    """The descriptor of a file that holds UTF-8 as it is, and so can be read at any place."""
    is_file = isinstance(getattr(stream, "raw", None), io.FileIO)
    return stream.fileno() if is_file and json.detect_encoding(os.pread(stream.fileno(), 4, 0)) == "utf-8" else None


class ArrayReader(Generic[T]):
    """A reader of the array under `key`. `between` matches from the end of one object to the start of the next."""

    def __init__(self, stream: IO[bytes], key: str, item: type[T], between: bytes) -> None:
        self._stream, self._blocks, self._key, self._between = stream, utf8_blocks(stream), key, re.compile(between)
        self._decoder: msgspec.json.Decoder[list[T]] = msgspec.json.Decoder(list[item], strict=False)  # type: ignore[valid-type]
        self.around = b""  # the text before the array and after it, with some of its last objects
        self.unreadable = 0  # objects
        self._has_ended = False

    def blocks(self) -> Iterator[list[T]]:
        return self._blocks_from(self._from_first_object())

    def gathered(self, gather: Callable[[Iterable[list[T]]], R]) -> Iterator[R]:
        """Gives what `gather` makes of the blocks, a stretch of them at a time. It may run on a second core."""
        text = self._from_first_object()
        if has_second_core() and (file := _plain_file(self._stream)) is not None:
            self._stream.seek(-len(text), io.SEEK_CUR)
            yield from self._gathered_stretches(file, gather)
            text = b""
        yield gather(self._blocks_from(text))

    def _gathered_stretches(self, file: int, gather: Callable[[Iterable[list[T]]], R]) -> Iterator[R]:
        """Stops at a wrong cut, or where something needs mending. The stream is left at the first object after."""

        def decoded(start: int, end: int) -> list[T]:
            return self._decoder.decode(b"[%s]" % os.pread(file, end - start, start).rstrip(b", \t\r\n"))

        def gather_stretch(own: list[int]) -> R | None:
            with contextlib.suppress(ValueError, msgspec.MsgspecError, RecursionError):
                return gather(itertools.starmap(decoded, itertools.pairwise(own)))
            return None

        cuts = [self._stream.tell()]
        while cut := self._between.search(os.pread(file, _TAIL_BYTES, cuts[-1] + _BLOCK_BYTES)):
            cuts.append(cuts[-1] + _BLOCK_BYTES + cut.end() - 1)
        firsts = range(0, len(cuts) - _BLOCKS_IN_STRETCH, _BLOCKS_IN_STRETCH)
        stretches = [cuts[first : first + _BLOCKS_IN_STRETCH + 1] for first in firsts]
        with contextlib.closing(on_two_cores(gather_stretch, stretches)) as results:
            for stretch, result in zip(stretches, results, strict=True):
                if result is None:
                    return
                self._stream.seek(stretch[-1])
                yield result

    def _blocks_from(self, text: bytes) -> Iterator[list[T]]:
        while True:
            items, text = self._whole_objects(text)
            yield items
            if self._has_ended or not (more := self._more(len(text))):
                break
            if len(text) > _LONGEST_OBJECT:
                raise UnreadableError(f"is damaged: its {self._key} are not JSON", "damaged")
            text += more
        self.around += text
        if not self._has_ended:
            if (last := self._up_to_end(text)) is None:
                raise UnreadableError("is cut short: it ends before its last event", "damaged")
            yield last

    def _more(self, held: int) -> bytes:
        """Reads at least as much text again as is held, so that what cannot be cut is not searched ever more often."""
        return b"".join(itertools.islice(self._blocks, 1 + held // _BLOCK_BYTES))

    def _from_first_object(self) -> bytes:
        opening, text = re.compile(rb'\A\s*\[|"%s"\s*:\s*\[' % self._key.encode()), b""
        while not (bracket := opening.search(text)):
            more = self._more(len(text))
            if not more or len(text) > _LONGEST_OBJECT:
                raise UnreadableError(f"is cut short, or has no {self._key}", "damaged")
            text += more
        self.around = text[: bracket.start()]
        return text[bracket.end() :]

    def _whole_objects(self, text: bytes) -> tuple[list[T], bytes]:
        cuts = list(self._between.finditer(text, max(len(text) - _TAIL_BYTES, 0))) or list(self._between.finditer(text))
        for cut in cuts[: -_CUTS_TRIED - 1 : -1]:
            if (items := self._parsed(memoryview(text)[: cut.start() + 1])) is not None:
                return items, text[cut.end() - 1 :]
        return self._one_by_one(text)

    def _parsed(self, objects: bytes | memoryview) -> list[T] | None:
        try:
            return self._decoder.decode(b"".join((b"[", objects, b"]")))
        except (ValueError, msgspec.MsgspecError, RecursionError):
            return None

    def _one_by_one(self, text: bytes) -> tuple[list[T], bytes]:
        """Parses each object alone. Some releases of Kineto leave in stray quotes, raw bytes, N/A or nan."""
        items: list[T] = []
        start = 0
        for cut in self._between.finditer(text):
            piece = text[start : cut.start() + 1]
            parsed = self._parsed(piece) or self._mended(piece)
            if parsed is None and piece.count(b"[") > piece.count(b"]") and len(piece) < _TAIL_BYTES:
                continue  # The cut is inside the object.
            if parsed is None and (last := self._up_to_end(piece)) is not None:
                self._has_ended = True
                return items + last, text[start:]
            self.unreadable += parsed is None
            items += parsed or ()
            start = cut.end() - 1
        return items, text[start:]

    def _mended(self, objects: bytes) -> list[T] | None:
        for text in _readings(objects):
            with contextlib.suppress(ValueError, RecursionError):
                return self._converted(_LENIENT.decode(f"[{text}]"))
        return None

    def _converted(self, values: list[Any]) -> list[T] | None:
        items = [self._item(value) for value in values]
        return None if None in items else list(filter(None, items))

    def _item(self, value: Any) -> T | None:
        """One object, if need be without its nulls, and without `args` of a type that we do not expect."""
        if isinstance(value, dict):
            value = {key: each for key, each in value.items() if each is not None}
        parsed = self._parsed(json.dumps(value).encode())
        if parsed is None and isinstance(value, dict) and "args" in value:
            args = value["args"].items() if isinstance(value["args"], dict) else ()
            kept = {key: each for key, each in args if self._parsed(json.dumps({"args": {key: each}}).encode())}
            parsed = self._parsed(json.dumps(value | {"args": kept}).encode())
        return parsed[0] if parsed else None

    def _up_to_end(self, text: bytes) -> list[T] | None:
        """Decodes the last objects, or gives None unless the array ends in this text."""
        for candidate in _readings(text):
            try:
                values, _ = _LENIENT.raw_decode(f"[{candidate}")
            except (ValueError, RecursionError):
                continue
            items = list(map(self._item, values))
            self.unreadable += items.count(None)
            return list(filter(None, items))
        return None


def _readings(objects: bytes) -> Iterator[str]:
    """A text as it is, and then with Kineto's mistakes mended."""
    yield (text := objects.decode("utf-8", "replace"))
    text = _STRAY_BACKSLASH.sub(lambda match: match[1] or "/", text)
    text = _NAME.sub(lambda match: match[1] + re.sub(r'(?<!\\)"', "'", match[2]) + match[3], text)
    yield _LAST_COMMA.sub("", _NO_VALUES.sub(r"\1null", text))

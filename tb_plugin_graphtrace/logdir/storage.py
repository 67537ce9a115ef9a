"""Local folders and fsspec URLs behind one small interface."""

import contextlib
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any, NamedTuple

from ..model.messages import GraphTraceError, UnreadableError

_URL = re.compile(r"([A-Za-z][\w+.-]+)://")
_DRIVERS = {
    "s3": "s3fs",
    "s3a": "s3fs",
    "gs": "gcsfs",
    "gcs": "gcsfs",
    "az": "adlfs",
    "abfs": "adlfs",
    "hdfs": "pyarrow",
}


@dataclass(frozen=True)
class File:
    """A file as it was when its folder was listed. Equal values mean equal contents."""

    storage: "Storage"
    path: str
    size: int
    modified: float

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def shown(self) -> str:
        return self.storage.shown(self.path)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self.storage.errors(), self.storage.open(self.path, "rb") as stream:
            yield stream

    def read(self, count: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(count)


class Listing(NamedTuple):
    files: list[File]
    folders: list[str]


class Storage:
    """The local disk. `root` is absolute, with "/" between its parts."""

    is_local = True

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.root = os.path.abspath(os.path.expanduser(typed.removeprefix("file://"))).replace(os.sep, "/")

    def shown(self, path: str) -> str:
        """A path as the user would write it, given how they wrote the root."""
        typed = self.typed.removeprefix("file://")
        shown = os.path.normpath(os.path.join(typed, os.path.relpath(path, self.root)))
        return shown.encode("utf-8", "replace").decode()

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UnreadableError(f"cannot be opened ({error.strerror or error})") from error

    def open(self, path: str, mode: str) -> IO[bytes]:
        return open(path, mode)

    def identity(self, folder: str) -> str:
        """The same for a folder and for any link to it."""
        return os.path.realpath(folder)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def file(self, path: str) -> File | None:
        """None unless it is a regular file: reading a pipe would never end."""
        if not os.path.isfile(path):
            return None
        status = os.stat(path)
        return File(self, path, status.st_size, status.st_mtime)

    def list(self, folder: str, wanted: Callable[[str], object]) -> Listing:
        with self.errors(), os.scandir(folder) as entries:
            names = sorted((entry.name, entry.is_dir()) for entry in entries)
            files = [self.file(posixpath.join(folder, name)) for name, is_dir in names if not is_dir and wanted(name)]
        return Listing(list(filter(None, files)), [posixpath.join(folder, name) for name, is_dir in names if is_dir])


class RemoteStorage(Storage):
    is_local = False

    def __init__(self, typed: str, protocol: str) -> None:
        from fsspec.core import url_to_fs

        self.typed, self._protocol = typed, protocol
        try:
            self._fs, root = url_to_fs(typed, use_listings_cache=False)
        except ImportError as error:
            cure = f"pip install {_DRIVERS[protocol]}" if protocol in _DRIVERS else str(error)
            raise GraphTraceError(f"{typed}: reading {protocol}:// needs a driver. Run: {cure}") from error
        except ValueError as error:
            raise GraphTraceError(f"{typed}: {error}") from error
        self.root = root.rstrip("/")

    def shown(self, path: str) -> str:
        return path if "://" in path else f"{self._protocol}://{path}"

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except GraphTraceError:
            raise
        except Exception as error:  # Each driver has errors of its own.
            raise UnreadableError(f"cannot be opened ({type(error).__name__}: {error})") from error

    def open(self, path: str, mode: str) -> IO[bytes]:
        stream: IO[bytes] = self._fs.open(path, mode.replace("x", "w"))
        return stream

    def identity(self, folder: str) -> str:
        return folder

    def is_folder(self, path: str) -> bool:
        with self.errors():
            return bool(self._fs.isdir(path))

    def file(self, path: str) -> File | None:
        with self.errors(), contextlib.suppress(FileNotFoundError):
            return self._file(self._fs.info(path))
        return None

    def _file(self, info: dict[str, Any]) -> File:
        when = next((info[key] for key in ("mtime", "LastModified", "last_modified", "created") if info.get(key)), 0)
        seconds = when.timestamp() if isinstance(when, datetime) else when
        return File(self, info["name"], info["size"], seconds if isinstance(seconds, int | float) else 0)

    def list(self, folder: str, wanted: Callable[[str], object]) -> Listing:
        with self.errors():
            entries = sorted(self._fs.ls(folder, detail=True), key=lambda info: info["name"])
        entries = [info for info in entries if info["name"].rstrip("/") != folder]
        return Listing(
            [
                self._file(info)
                for info in entries
                if info["type"] == "file" and wanted(posixpath.basename(info["name"]))
            ],
            [info["name"].rstrip("/") for info in entries if info["type"] == "directory"],
        )


def storage_for(typed: str) -> Storage:
    url = _URL.match(typed)
    return RemoteStorage(typed, url[1]) if url and url[1] != "file" else Storage(typed)

"""Logdirs behind fsspec URLs."""

import contextlib
import io
import os
import posixpath
import re
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import IO, Any

from ...model.messages import UnreadableError
from ...readers.gzipped import refuse_expansion
from ..cache.memory import Cache
from .fetching import LocalCopy, RangeReader
from .local import File, Listing, Storage, disk_errors, printable

_PROTOCOL = re.compile(r"(?:^|::)([A-Za-z][\w+.-]+)(?=://|::)")
_PASSWORD = re.compile(r"(://[^/:@]*):[^/]*@")
_DRIVERS = {
    "s3": "s3fs",
    "s3a": "s3fs",
    "gs": "gcsfs",
    "gcs": "gcsfs",
    "az": "adlfs",
    "abfs": "adlfs",
    "hdfs": "pyarrow",
    "sftp": "paramiko",
    "ssh": "paramiko",
    "http": "aiohttp requests",
    "https": "aiohttp requests",
}
_WEB = {"http", "https"}
_ARCHIVES = {"zip", "tar"}
# A part of a file may cost as much here as all of it.
_WITHOUT_RANGES = _WEB | _ARCHIVES
_COPIES_BYTES = 2 * 10**9


def is_url(typed: str) -> bool:
    match = _PROTOCOL.match(typed)
    return match is not None and match[1] != "file" and not os.path.exists(typed)


def without_password(typed: str) -> str:
    return printable(_PASSWORD.sub(r"\1@", typed))


def storage_for(typed: str) -> Storage:
    return RemoteStorage(typed) if is_url(typed) else Storage(typed)


def anywhere(path: str) -> str:
    """A path that means the same from any working directory."""
    return path if is_url(path) else Storage(path).root


class RemoteStorage(Storage):
    is_local = False

    def __init__(self, typed: str) -> None:
        self._protocols = _PROTOCOL.findall(typed)
        # Of a chain such as "simplecache::zip://logs::s3://bucket/a.zip", the first link with "://" holds the path.
        self._links = typed.split("::") if "[" not in typed else [typed]
        self._own_link = next((at for at, link in enumerate(self._links) if "://" in link), len(self._links) - 1)
        self._protocol = self._links[self._own_link].partition("://")[0]
        self._fs: Any = None
        self._lock = threading.RLock()
        self._copies = Cache(_COPIES_BYTES)
        super().__init__(typed)

    def __getstate__(self) -> dict[str, Any]:
        """Another process makes a connection and copies of its own."""
        return vars(self) | {"_fs": None, "_lock": None, "_copies": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock(), _copies=Cache(_COPIES_BYTES))

    def _find_root(self) -> str:
        with self._errors():
            root = self._connect()
        return root.rstrip("/") or ("" if self._protocol in _ARCHIVES else "/")

    def _connect(self) -> str:
        from fsspec.core import url_to_fs

        self._fs, root = url_to_fs(self.typed, skip_instance_cache=True)
        return str(root)

    @contextlib.contextmanager
    def _errors(self, done: str = "opened") -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            drivers = " ".join(_DRIVERS[each] for each in self._protocols if each in _DRIVERS)
            cure = f"Run: pip install {drivers}" if drivers else str(error)
            raise UnreadableError(f"needs a driver that is not installed. {cure}") from error
        except MemoryError:
            raise
        except Exception as error:  # Each driver has errors of its own.
            if not isinstance(error, FileNotFoundError | PermissionError):
                self._fs = None  # The connection may be lost for good.
            cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
            complaint = without_password(f"cannot be {done} ({type(cause).__name__}: {cause})")
            raise UnreadableError(complaint, "unreachable") from error

    @contextlib.contextmanager
    def _driver(self, done: str = "opened") -> Iterator[Any]:
        with self._errors(done):
            with self._lock:
                if self._fs is None:
                    self._connect()
                fs = self._fs
            # The other drivers have one connection, which threads must not share.
            with contextlib.nullcontext() if fs.async_impl else self._lock:
                yield fs

    def renew(self) -> None:
        with self._driver() as fs:
            fs.invalidate_cache()
        super().renew()

    def shown(self, path: str) -> str:
        links = list(self._links)
        own = links[self._own_link]
        start = own.rfind(self.root) if self.root.strip("/") else len(own.removesuffix(self.root))
        links[self._own_link] = own[:start] + path if start >= 0 else f"{self._protocol}://{path}"
        return without_password("::".join(links))

    def above(self, path: str) -> str | None:
        if self._protocol in _WEB:
            return super().above(path) if path.count("/") > 2 else None
        # Above a bucket there is only the list of all buckets.
        return super().above(path) if "/" in path or self._protocol in _ARCHIVES else None

    @contextlib.contextmanager
    def reading(self, file: File, for_all: bool) -> Iterator[IO[bytes]]:
        def fetch(start: int, end: int) -> bytes:
            with self._driver() as fs:
                return bytes(fs.cat_file(file.path, start=start, end=end))

        def download() -> LocalCopy:
            copy = LocalCopy()
            with self._driver("downloaded") as fs:
                fs.get_file(file.path, copy.path)
            return copy

        if for_all or self._protocol in _WITHOUT_RANGES:
            copy = self._copies.get(file, download, lambda _: file.size)
            with disk_errors("opened"), open(copy.path, "rb") as stream:
                yield stream
        else:
            yield io.BufferedReader(RangeReader(fetch, file.size))

    def create(self, path: str, content: bytes) -> None:
        with self._driver("written") as fs:
            fs.pipe_file(path, content)

    def identity(self, folder: str) -> str:
        return folder

    def _info(self, path: str) -> dict[str, Any] | None:
        """Gives what the driver knows about a path; None if nothing is there."""
        with self._driver() as fs:
            try:
                info: dict[str, Any] = fs.info(path)
            except FileNotFoundError as error:
                # The web's driver calls every failure "not found", even a closed port.
                if self._protocol in _WEB and getattr(error.__cause__, "status", None) != 404 and error.__cause__:
                    raise
                return None
        # A web server shows a folder as a page of links.
        is_page = self._protocol in _WEB and info.get("mimetype") == "text/html"
        return info | {"type": "directory"} if is_page else info

    def is_folder(self, path: str) -> bool:
        info = self._info(path)
        return info is not None and info["type"] == "directory"

    def file(self, path: str) -> File | None:
        info = self._info(path)
        return self._file(path, info) if info and info["type"] == "file" else None

    def _file(self, path: str, info: dict[str, Any]) -> File:
        if info.get("size") is None:
            raise UnreadableError("cannot be read, since the server does not give its size")
        if "compress_size" in info:  # a member of a zip archive
            refuse_expansion(info["size"], info["compress_size"])
        return self._listed(path, info["size"], _modified(info), _revision(info))

    def list(self, folder: str, wanted: Callable[[str], object]) -> Listing:
        with self._driver() as fs:
            entries = fs.ls(f"{folder}/" if self._protocol in _WEB else folder, detail=True)
        listing = Listing([], [], [])
        for path, info in sorted({info["name"].rstrip("/"): info for info in entries}.items()):
            name = posixpath.basename(path)
            # A page's links may lead anywhere.
            if path != posixpath.join(folder, name) or name.startswith(("?", "#")):
                continue
            try:
                if info["type"] == "link" or (info["type"] == "file" and info.get("size") is None and wanted(name)):
                    info = self._info(path) or info
                if info["type"] == "directory":
                    listing.folders.append(path)
                elif info["type"] == "file" and wanted(name):
                    listing.files.append(self._file(path, info))
            except UnreadableError as error:
                listing.problems.append(error.at(self.shown(path)))
        return listing


def _revision(info: dict[str, Any]) -> str:
    """The store's tag for a file's content, if it has one."""
    return str(next((info[key] for key in ("ETag", "etag", "generation", "CRC") if info.get(key)), ""))


def _modified(info: dict[str, Any]) -> float:
    """Finds when a file was last written; 0 if the driver does not say."""
    keys = ("mtime", "LastModified", "last_modified", "Last-Modified", "created")
    when = next((info[key] for key in keys if info.get(key)), 0)
    if isinstance(when, str):
        import email.utils  # Few stores need it, and every command would wait for it.

        with contextlib.suppress(ValueError):
            when = email.utils.parsedate_to_datetime(when)
    if isinstance(when, datetime):
        return when.timestamp()
    return when if isinstance(when, int | float) else 0

"""Writing to a logdir, local or remote."""

from typing import Any


class Files:
    """The part of tf.io.gfile that we use, done by fsspec."""

    def exists(self, path: str) -> bool:
        system, place = _opened(path)
        return bool(system.exists(place))

    def makedirs(self, path: str) -> None:
        system, place = _opened(path)
        system.makedirs(place, exist_ok=True)

    def copy(self, source: str, destination: str) -> None:
        system, place = _opened(destination)
        system.put_file(source, place)


def _opened(path: str) -> Any:
    import fsspec  # Importing capture must stay quick.

    return fsspec.core.url_to_fs(path)

"""What TensorBoard calls while it starts and lists its tabs. Nothing here may raise or be slow."""

import functools
import logging
import re
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from tensorboard.plugins.base_plugin import FrontendMetadata, TBPlugin
from werkzeug.wrappers import Request

from .responses import error_response, static_response

if TYPE_CHECKING:
    from .routes import Routes

_logger = logging.getLogger("tensorboard")
_ACTIVE_WAIT_SECONDS = 0.1
_URL = re.compile(r"[a-zA-Z][\w+.-]*://")


def logdir_paths(logdir: str | None, spec: str | None) -> dict[str, str]:
    """Run-name prefix -> path, from `--logdir` or from `--logdir_spec name:path,path`."""
    if logdir or not spec:
        return {"": logdir} if logdir else {}
    paths = {}
    for part in filter(None, spec.split(",")):
        name, _, path = part.partition(":")
        is_named = path and not _URL.match(part) and not part.startswith("/") and not path.startswith("\\")
        # Several paths with no name would otherwise all claim the run ".".
        paths[name if is_named else part if "," in spec else ""] = path if is_named else part
    return paths


class GraphTracePlugin(TBPlugin):  # type: ignore[misc]
    plugin_name = "graphtrace"

    def __init__(self, context: Any) -> None:
        self._context = context
        self._lock = threading.RLock()
        self._search: threading.Thread | None = None
        self._found: bool | None = None

    def frontend_metadata(self) -> Any:
        return FrontendMetadata(es_module_path="/static/index.js", tab_name="GraphTrace")

    def get_plugin_apps(self) -> dict[str, Any]:
        return {"/static/*": self._serve, "/internal/*": self._serve}

    def is_active(self) -> bool:
        """True once any run has been seen, and while the first look is still going on."""
        if self._found:
            return True
        if self._search is None or not self._search.is_alive():
            self._search = threading.Thread(target=self._look_for_runs, name="graphtrace-search", daemon=True)
            self._search.start()
        self._search.join(_ACTIVE_WAIT_SECONDS)
        return self._found is not False

    def _look_for_runs(self) -> None:
        try:
            self._found = self._routes().has_anything()
        except Exception:
            _logger.exception("GraphTrace could not look at the logdir.")
            self._found = True  # so that the tab is there to say why

    def _routes(self) -> "Routes":
        with self._lock:
            return self._made_routes

    @functools.cached_property
    def _made_routes(self) -> "Routes":
        from .routes import Routes

        context = self._context
        paths = logdir_paths(context.logdir, getattr(context.flags, "logdir_spec", None))
        return Routes(paths, "profile" in (context.plugin_name_to_instance or {}))

    def _serve(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = Request(environ)
        folder, name = request.path.split("/")[-2:]
        try:
            response = static_response(request, name) if folder == "static" else self._routes().answer(request, name)
        except Exception as error:
            _logger.exception("GraphTrace failed to answer %s", request.full_path)
            response = error_response(request, f"GraphTrace failed ({type(error).__name__}: {error}).", 500)
        return response(environ, start_response)

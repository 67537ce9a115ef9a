"""TensorBoard's entry point. An error here would stop every tab, so it imports nothing of ours until it is loaded."""

import logging
from typing import Any

from tensorboard.plugins.base_plugin import TBLoader


class GraphTraceLoader(TBLoader):  # type: ignore[misc]
    def load(self, context: Any) -> Any:
        try:
            from .tab import GraphTracePlugin

            return GraphTracePlugin(context)
        except Exception:
            logging.getLogger("tensorboard").exception("GraphTrace could not load; TensorBoard goes on without it.")
            return None

"""Runs one recipe: python -m recording MODULE.FUNCTION OUT. It imports nothing of ours, and so runs on Python 3.7."""

import importlib
import sys

recipe, out = sys.argv[1:]
module, function = recipe.split(".")
getattr(importlib.import_module(f".{module}", __package__), function)(out)

"""Puts a trace onto its graphs. Of the frameworks, it knows only `frameworks.base`."""

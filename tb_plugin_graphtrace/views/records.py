"""Results as flat records, for JSON, CSV and DataFrames."""

import dataclasses

from .. import results
from ..answers.measures import MEASURES


def record(result: object) -> dict[str, object]:
    """A result's fields, and after them its measures."""
    fields = dict(vars(result))
    fields.update(fields.pop("measures", ()))
    return fields


def columns(kind: type, costly_too: bool = False) -> list[str]:
    """The keys of the record of any result of this class, for a table that may have no rows."""
    names = [field.name for field in dataclasses.fields(kind)]
    if "measures" not in names:
        return names
    names.remove("measures")
    if kind is results.Layer:
        held = [each for each in MEASURES if each.measure.total is not None]
    else:
        held = [each for each in MEASURES if costly_too or not each.costly]
    return list(dict.fromkeys([*names, *(each.measure.name for each in held)]))

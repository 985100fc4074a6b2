"""When an inbox trains its first model. This module imports nothing heavy."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from fdacore.errors import InputError
from fdacore.inbox.record import Alert, Record

FIRST_MODEL_CURVES = 30


class _TooFew(Exception):
    """No fault: the files wait for more."""


def kept_curves(record: Record) -> int:
    """Those with the same id and readings count once."""
    return int(record.one("SELECT count(*) FROM (SELECT DISTINCT curve, id FROM members)"))


def is_due(record: Record) -> bool:
    """Unless these very curves and settings have already failed to give a model."""
    if record.fact("version") or kept_curves(record) < FIRST_MODEL_CURVES:
        return False
    return (record.fact("untrainable") or {}).get("on") != _ingredients(record)


@contextmanager
def attempt(record: Record) -> Iterator[None]:
    """If the block trains no model, the files wait until more come or the settings change."""
    try:
        yield
    except (_TooFew, InputError) as error:
        is_failure = isinstance(error, InputError)
        reason = f"No model can be trained: {error}" if is_failure else str(error)
        with record.transaction():
            record.set_fact("untrainable", {"on": _ingredients(record), "reason": reason})
            if is_failure:
                key = f"train {_ingredients(record)}"
                record.alert(Alert(key, "failure", "the first model", reason))


def require_enough(n_curves: int) -> None:
    """End the `attempt` if too few curves are left once the files are joined."""
    if n_curves < FIRST_MODEL_CURVES:
        raise _TooFew(
            f"The first model needs {FIRST_MODEL_CURVES} different curves on a shared axis, and"
            f" there are {n_curves}."
        )


def _ingredients(record: Record) -> str:
    contents = record.run("SELECT count(*), total(content) FROM held").fetchone()
    return json.dumps([contents, kept_curves(record), record.fact("options")])

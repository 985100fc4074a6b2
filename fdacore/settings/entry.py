"""One row of the table of views or of methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

# The automatic choice looks at this many curves. The method that it tries learns from no more, so
# that on a larger input it gives the very groups that the choice saw.
CHOICE_ROWS = 1000
# A view learns from this many.
LEARNING_ROWS = 500


@dataclass(frozen=True)
class Entry:
    """The code is named, not imported, so that checking a setting loads no numerics."""

    description: str
    """Plain words for reports; a view's completes "the curves are compared on ..."."""
    code: str
    """`module:function` of the fit."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments that make this entry of a function that serves several."""

    def fit(self, *data: Any) -> Any:
        return resolve_name(self.code)(*data, **self.options)

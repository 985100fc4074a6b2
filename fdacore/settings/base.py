"""What all settings share. This package imports nothing heavier than pydantic."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

Auto = Literal["auto"]

_USUAL = ("k", "view", "method", "reading", "smoothing", "cut", "label", "target", "guide", "range")
"""What a form shows first, in this order."""
_AUTO_OR_NUMBER = r"^\s*(auto|[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?)?\s*$"


def _as_form(schema: dict[str, Any]) -> None:
    """Prefect's UI draws its forms from a section's JSON schema, and checks them against it."""
    fields = schema.get("properties", {})
    for position, name in enumerate(dict.fromkeys(n for n in (*_USUAL, *fields) if n in fields)):
        fields[name]["position"] = position
        for choice in fields[name].get("anyOf", ()):
            # The form shows a box for the text `auto`, and people type their number into that.
            if choice.get("const") == "auto":
                choice.clear()
                choice.update(type="string", title="as typed", pattern=_AUTO_OR_NUMBER)


class Section(BaseModel):
    """A group of settings. Each field's docstring is its help text, form label and reference."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        json_schema_extra=_as_form,
    )

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: Any) -> Any:
        """In a form, Enter adds a line end, and an emptied box stands for the default."""
        if not isinstance(given, dict):
            return given
        tidy = {name: _without_line_ends(value) for name, value in given.items()}
        for name, field in cls.model_fields.items():
            if tidy.get(name) == "" and field.default in (None, "auto"):
                del tidy[name]
        return tidy


def _without_line_ends(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_line_ends(item) for item in value]
    is_one_line = isinstance(value, str) and "\n" not in value.strip()
    return value.strip("\r\n") if is_one_line else value

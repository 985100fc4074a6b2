"""Rewrite the table of options in settings.md from the tree of settings."""

from pathlib import Path

from fdacore.settings.options import OPTIONS, flag

PAGE = Path(__file__).with_name("settings.md")
HEADER = "| option | section | default | meaning |\n|---|---|---|---|\n"


def page_with_current_table() -> str:
    before, _, rest = PAGE.read_text().partition(HEADER)
    rows = []
    for name, option in OPTIONS.items():
        section = option.path[0] if len(option.path) > 1 else ""
        default = option.field.default
        shown = "" if default in (None, ()) else "off" if default is False else f"`{default}`"
        rows.append(f"| `{flag(name)}` | {section} | {shown} | {option.words} |\n")
    return before + HEADER + "".join(rows) + rest[rest.index("\n## ") :]


if __name__ == "__main__":
    PAGE.write_text(page_with_current_table())

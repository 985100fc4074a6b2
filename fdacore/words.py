"""Counts and lists in messages."""


def counted(count: int, noun: str) -> str:
    """`1 curve`, `1,200 curves`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: tuple[str, ...] | list[str], most: int = 12) -> str:
    """Names with commas between them, cut short if there are many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

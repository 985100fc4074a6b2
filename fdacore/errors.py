"""The errors that users can mend, and how messages count and list things."""


class InputError(ValueError):
    """Bad input or settings. The message names the place and the remedy; it is never retried."""


class CurveError(InputError):
    """One curve is at fault. Fits know its row alone; whoever holds the ids can name it."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(row, fault)
        self.row, self.fault = row, fault

    def __str__(self) -> str:
        return f"Curve number {self.row + 1} of the input {self.fault}"

    def named(self, curve_id: object) -> InputError:
        return InputError(f"Curve '{curve_id}' (number {self.row + 1} of the input) {self.fault}")


def counted(count: int, noun: str) -> str:
    """`1 curve`, `1,200 curves`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: tuple[str, ...] | list[str], most: int = 12) -> str:
    """Names with commas between them, cut short if there are many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest

"""The error that users can mend."""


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

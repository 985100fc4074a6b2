"""Errors that one curve of a batch causes."""

from collections.abc import Iterator
from contextlib import contextmanager

from fdacore.errors import InputError


class RowError(InputError):
    """`row` and `channel` are places in the batch. The message reads on from the curve's name."""

    def __init__(self, message: str, row: int = 0, channel: int = 0) -> None:
        super().__init__(message)
        self.row, self.channel = row, channel


class UndeterminedFitError(RowError):
    """With no penalty, a curve has a basis function that its points do not determine."""


@contextmanager
def in_channel(channel: int) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        error.channel = channel
        raise

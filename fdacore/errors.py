"""The error that users can mend."""


class InputError(ValueError):
    """Bad input or settings. The message names the place and the remedy; it is never retried."""

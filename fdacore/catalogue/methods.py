"""The table of methods. Each fit takes a `Problem` and returns an `Assigner`."""

from fdacore.catalogue.entry import Entry

METHODS: dict[str, Entry] = {}

"""Test each batch of new curves for drift, once it is large enough."""

from fdacore.errors import listed
from fdacore.inbox.members import Member
from fdacore.inbox.record import Alert, Record
from fdacore.inbox.versions import load_version

LEAST_CURVES = 10
MOST_CURVES = 2000

_USABLE = """SELECT members.* FROM history CROSS JOIN members
    ON members.curve = history.curve AND members.history = history.number
    WHERE history.batch = ? AND cluster >= 0 GROUP BY history.number"""


def untested_batches(record: Record) -> list[int]:
    return [
        batch
        for batch in record.column("SELECT id FROM batches WHERE drift ISNULL AND NOT training")
        if record.one(f"SELECT count(*) FROM ({_USABLE} LIMIT {LEAST_CURVES})", batch)
        >= LEAST_CURVES
    ]


def batch_sources(record: Record, batch: int) -> list[str]:
    return record.column(
        """SELECT source FROM history JOIN assigned ON assigned.number = history.assigned
        WHERE batch = ? GROUP BY source ORDER BY min(history.number)""",
        batch,
    )


def check_batch(record: Record, batch: int) -> None:
    import numpy as np
    import xarray as xr

    from fdacore.inbox.assigning import apply_to
    from fdacore.inbox.drift import find_drift
    from fdacore.inbox.kept import kept_pieces

    model = load_version(record, record.one("SELECT version FROM batches WHERE id = ?", batch))
    places = record.run(f"SELECT content, position FROM ({_USABLE})", batch).fetchall()
    drawn = np.sort(np.random.default_rng(0).permutation(len(places))[:MOST_CURVES])
    query = "SELECT * FROM members WHERE content = ? AND position = ?"
    sample = [Member(*record.run(query, *places[row]).fetchone()) for row in drawn]
    parts = [part for _, part in apply_to(model, kept_pieces(record, sample))]
    drift = "; ".join(find_drift(model, xr.concat(parts, "curve")))
    with record.transaction():
        record.run("UPDATE batches SET drift = ? WHERE id = ?", drift, batch)
        if drift:
            sources = listed(batch_sources(record, batch), 20)
            record.alert(Alert(f"batch {batch}", "drift", sources, drift))

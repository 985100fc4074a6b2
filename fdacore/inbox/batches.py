"""Test each batch of new curves for drift, once it is large enough."""

from fdacore.errors import listed
from fdacore.inbox.record import Alert, Record
from fdacore.inbox.versions import load_version

LEAST_CURVES = 10
MOST_CURVES = 2000

BATCH_ROWS = """batches JOIN contents ON contents.batch = batches.id
    JOIN curve_rows ON (content, curve_rows.version) = (contents.id, batches.version)"""


def untested_batches(record: Record) -> list[int]:
    return record.column(
        f"""SELECT batches.id FROM {BATCH_ROWS} WHERE drift ISNULL AND cluster >= 0
        GROUP BY batches.id HAVING count(*) >= ?""",
        LEAST_CURVES,
    )


def batch_sources(record: Record, batch: int) -> str:
    return listed(
        record.column("SELECT source FROM contents WHERE batch = ? ORDER BY id", batch), 3
    )


def check_batch(record: Record, batch: int) -> None:
    import numpy as np
    import xarray as xr

    from fdacore.inbox.assigning import apply_to
    from fdacore.inbox.drift import find_drift
    from fdacore.inbox.kept import kept_pieces

    model = load_version(record, record.one("SELECT version FROM batches WHERE id = ?", batch))
    rows = f"SELECT content, position FROM {BATCH_ROWS} WHERE batches.id = ?"
    usable = np.array(record.run(f"{rows} AND cluster >= 0 ORDER BY 1, 2", batch).fetchall())
    drawn: dict[int, list[int]] = {}
    for row in np.sort(np.random.default_rng(0).permutation(len(usable))[:MOST_CURVES]):
        drawn.setdefault(int(usable[row, 0]), []).append(usable[row, 1])
    pieces = (
        piece.take(np.isin(piece.start + np.arange(len(piece.ids)), drawn[piece.content]))
        for piece in kept_pieces(record, drawn)
    )
    parts = [part for _, part in apply_to(model, (piece for piece in pieces if piece.ids))]
    drift = "; ".join(find_drift(model, xr.concat(parts, "curve")))
    with record.transaction():
        record.run("UPDATE batches SET drift = ? WHERE id = ?", drift, batch)
        if drift:
            record.alert(Alert(f"batch {batch}", "drift", batch_sources(record, batch), drift))

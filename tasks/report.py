"""The task that draws report.html."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from fdacore.tasks.caching import step_task
from fdacore.tasks.ingest import Ingested
from fdacore.tasks.inputs import subject_of
from fdacore.tasks.results import Results
from fdacore.tasks.store import StoredFile, storing

if TYPE_CHECKING:
    from fdacore.compute.arrays import Ints
    from fdacore.storage.curve_file import CurveFile


class Reported(Results):
    picture: StoredFile
    """The main figure, as a small PNG file."""


@step_task
def report(curves: Ingested, steps: list[StoredFile], results: Results) -> Reported:
    """The results, with report.html among their files."""
    from fdacore.figures.findings import ASSIGNED, Findings
    from fdacore.report.provenance import Origin
    from fdacore.report.run import run_report
    from fdacore.steps.model import Model
    from fdacore.storage.curve_file import CurveFile
    from fdacore.tasks.resultfiles import known_columns
    from fdacore.tasks.stepfiles import StepFiles

    model, columns = Model.load(results.files["model.nc"].path), CurveFile(curves.columns.path)
    found = Findings(
        model,
        StepFiles([curves.signal, *steps]).sample(),
        results.metrics,
        partial(_ids_of, columns),
        CurveFile(results.files["result.nc"].path).read(slice(None), ASSIGNED).to_dataframe(),
        *known_columns(columns, model.asked.reading),
    )
    given, read = curves.inputs, curves.summary.lines()
    origin = Origin.of(subject_of(given.paths), given.paths, given.hashes, read, given.join)
    drawn = run_report(found, origin)
    with storing(".html") as page, storing(".png") as picture:
        page.path.write_bytes(drawn.html)
        picture.path.write_bytes(drawn.picture)
    files = results.files | {"report.html": page.file}
    return Reported(files=files, metrics=results.metrics, picture=picture.file)


def _ids_of(columns: "CurveFile", rows: "Ints") -> Sequence[str]:
    from fdacore.compute.sampling import CHUNK_CURVES
    from fdacore.compute.threads import spans

    ids: dict[int, str] = {}
    for span in spans(columns.n_curves, CHUNK_CURVES):
        own = rows[(span.start <= rows) & (rows < span.stop)]
        chunk = columns.read(span, ("id",))["id"].to_numpy()
        ids.update(zip(own, chunk[own - span.start], strict=True))
    return [ids[row] for row in rows]

"""Judge the measured tables against the published ones, and lay them out as Markdown."""

from collections.abc import Iterable, Mapping
from textwrap import fill

import numpy as np
import pandas as pd

from fdacore.papers.cases import PaperTable
from fdacore.papers.papers import PAPERS, TABLES

RAND_MARGIN = 0.02
ERROR_MARGIN = 0.02  # A share of the published error.
BETTER, MET, MISSED = "better", "reproduced", "not reproduced"

_WHOSE = ["paper", "here"]
_HEADINGS = {"purity": "purity", "f_measure": "F-measure", "rand": "Rand", "fat_rmse": "fat error"}


def judge(measured: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """All tables' rows, with a verdict on each deciding score that has a published figure."""
    rows = pd.concat(measured, names=["table"]).reset_index("table").reset_index(drop=True)
    lead = np.where(
        rows["score"] == "fat_rmse",
        (1 - rows["measured"] / rows["published"]) / ERROR_MARGIN,
        (rows["measured"] - rows["published"]) / RAND_MARGIN,
    )
    deciding = rows["score"] == rows["table"].map(lambda name: TABLES[name].scores[-1])
    verdicts = np.select([lead > 1, lead >= -1, lead < -1], [BETTER, MET, MISSED], "")
    return rows.assign(verdict=np.where(deciding, verdicts, ""))


def page(rows: pd.DataFrame, simulations: int) -> str:
    blocks = ["# The two papers, recomputed", *_summary(rows, simulations)]
    for paper, tables in PAPERS.items():
        blocks.append(f"## {paper}")
        for name, table in tables.items():
            blocks += [f"### {table.title}", *_section(table, rows[rows["table"] == name])]
    wrapped = (fill(b, 100, break_on_hyphens=False) if b[0] not in "#|" else b for b in blocks)
    return "\n\n".join(wrapped) + "\n"


def _summary(rows: pd.DataFrame, simulations: int) -> list[str]:
    counts, missed = rows["verdict"].value_counts(), rows[rows["verdict"] == MISSED]
    judged, met, better = (rows["verdict"] != "").sum(), counts.get(MET, 0), counts.get(BETTER, 0)
    return [
        f"Written by `fdacore reproduce`, with {simulations} simulations of each scenario and 50"
        " curves a model. The reproduction.csv that it writes has each row's command-line options."
        " No fit has a penalty, k-means has 20 starts (100 under d_K), and the indices count grid"
        " points equally, as their authors' R package does. The published times are left out.",
        f"A row is reproduced if its Rand index is within {RAND_MARGIN} of the published one, or"
        f" its error for fat within {ERROR_MARGIN:.0%}. Of {judged} rows with a published figure,"
        f" {met} are reproduced, {better} come out better, and the {len(missed)} below are not"
        " reproduced. The note under each table says what is known of the cause.",
        _markdown(
            ["table", "row", "published", "measured"],
            (
                [TABLES[row["table"]].title, row["case"], _published(row), _measured(row)]
                for _, row in missed.iterrows()
            ),
        ),
    ]


def _section(table: PaperTable, rows: pd.DataFrame) -> list[str]:
    if rows.empty:
        return [f"Skipped: give `--data` a folder that holds {table.needs[0]}.csv."]
    cells = rows.assign(paper=rows.apply(_published, axis=1), here=rows.apply(_measured, axis=1))
    if rows["published"].notna().any():
        pairs = (f"{_HEADINGS[score]}, {whose}" for score in table.scores for whose in _WHOSE)
        header = ["", *pairs, ""]
        lines = [
            [str(case), *part[_WHOSE].to_numpy().ravel(), part["verdict"].iloc[-1]]
            for case, part in cells.groupby("case", sort=False)
        ]
    else:
        down, across = ("case", "score") if len(table.scores) > 1 else ("data", "case")
        header = ["", *(_HEADINGS.get(name, name) for name in cells[across].unique())]
        lines = [[str(name), *part["here"]] for name, part in cells.groupby(down, sort=False)]
    return [_markdown(header, lines), *filter(None, [table.note])]


def _published(row: "pd.Series[float]") -> str:
    return "" if np.isnan(row["published"]) else f"{row['published']:#.3g}"


def _measured(row: "pd.Series[float]") -> str:
    middle, lowest, highest = (f"{row[name]:#.3g}" for name in ("measured", "lowest", "highest"))
    return middle if lowest == highest else f"{middle} ({lowest} to {highest})"


def _markdown(header: list[str], lines: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *lines))

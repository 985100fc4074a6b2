"""What a run shows in Prefect's UI."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from fdacore.tasks.store import StoredFile


def as_plain_text(lines: Iterable[str]) -> str:
    """Markdown in which no link, image or tag can come from a user's file: one indented block."""
    return "\n".join(f"    {line}" for line in "\n".join(lines).splitlines())


def show_summary(lines: Iterable[str]) -> None:
    create_markdown_artifact(as_plain_text(lines), "summary", "Summary")


def show_clusters(metrics: Mapping[str, Any]) -> None:
    sizes = [metrics["sizes"][cluster] for cluster in metrics["clusters"]]
    table = {
        "cluster": metrics["clusters"],
        "curves": sizes,
        "share": [f"{size / max(sum(sizes), 1):.1%}" for size in sizes],
    }
    if "stability" in metrics:
        table["stability"] = metrics["stability"]
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    create_table_artifact(rows, "clusters", "Clusters")


def show_figure(png: StoredFile) -> None:
    image = f"data:image/png;base64,{base64.b64encode(png.path.read_bytes()).decode()}"
    create_markdown_artifact(f"![The curves of each cluster]({image})", "figure", "Main figure")

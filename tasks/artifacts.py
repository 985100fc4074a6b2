"""What a run shows in Prefect's UI."""

import base64
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from prefect import get_client
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.client.schemas.filters import ArtifactFilter
from prefect.runtime import flow_run

from fdacore.tasks.store import StoredFile

_WRAPPER = textwrap.TextWrapper(
    62, subsequent_indent="    ", break_on_hyphens=False, break_long_words=False
)


def as_plain_text(lines: Iterable[str]) -> str:
    """Markdown in which no link, image or tag can come from a user's file: one indented block.

    The UI does not wrap such a block, and on a laptop shows little more than 62 columns of it.
    """
    wrapped = (_WRAPPER.wrap(line) or [""] for line in "\n".join(lines).splitlines())
    return "\n".join(f"    {part}" for parts in wrapped for part in parts)


def clear_artifacts() -> None:
    """Those of this run's earlier tries."""
    own = ArtifactFilter.model_validate(
        {"flow_run_id": {"any_": [flow_run.id]}, "key": {"exists_": True}}
    )
    with get_client(sync_client=True) as client:
        for artifact in client.read_artifacts(artifact_filter=own):
            client.delete_artifact(artifact.id)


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

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NUMERICS = ("smoothing", "views", "indices", "som", "methods", "diagnostics")
FORBIDDEN = {
    "fdacore": ("prefect", "fdacore.tasks", "fdacore.flows", "fdacore.deployments"),
    "tasks": ("fdacore.flows", "fdacore.deployments"),
    "flows": ("fdacore.deployments",),
    **dict.fromkeys(
        (f"fdacore/{name}" for name in NUMERICS),
        ("fdacore.steps", "fdacore.choosing", "fdacore.steps.model", "fdacore.estimator"),
    ),
}


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_point_one_way(layer):
    files = list((ROOT / layer).rglob("*.py"))
    assert files
    assert not [
        (f, name) for f in files for name in imports_of(f) if name.startswith(FORBIDDEN[layer])
    ]


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {
        file.parent.relative_to(ROOT)
        for top in (*FORBIDDEN, "deployments")
        for file in (ROOT / top).rglob("*.py")
    }
    names = {
        ".".join(("fdacore", *folder.parts)).replace("fdacore.fdacore", "fdacore")
        for folder in folders
    }
    assert names == set(listed)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import fdacore; fdacore.CurveClusterer; fdacore.read", "prefect"),
        ("import fdacore.deployments.cli", "prefect numpy"),
        ("import fdacore.flows.run", "xarray sklearn numba matplotlib"),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(code, unwanted):
    script = f"{code}; import sys; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not set(unwanted.split()) & set(loaded)

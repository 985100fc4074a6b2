import ast
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOPS = ("fdacore", "tasks", "flows", "deployments")
# A folder may import those after it.
LAYERS = (
    *("deployments", "flows", "tasks", "inbox", "papers", "estimator"),
    *("report", "figures", "results", "choosing", "steps"),
    *("diagnostics", "methods", "visits", "som", "indices", "views", "smoothing"),
    *("reading", "settings", "storage", "compute", "examples", "errors"),
)


def module_name(file):
    parts = file.relative_to(ROOT).with_suffix("").parts
    return ".".join(("fdacore", *parts[parts[0] == "fdacore" :])).removesuffix(".__init__")


def imports_of(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (name.name for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)


@pytest.fixture(scope="module")
def imports():
    """Each module's imports, those in functions and for types too."""
    files = {module_name(file): file for top in TOPS for file in (ROOT / top).rglob("*.py")}
    del files["fdacore"]  # The public names, which it imports only when they are used.
    return {
        module: {name if name in files else name.rpartition(".")[0] or name for name in names}
        for module, names in ((module, imports_of(file)) for module, file in files.items())
    }


def test_imports_point_down_the_layers(imports):
    def depth(module):
        return LAYERS.index(module.split(".")[1])

    upward = [
        (module, name)
        for module, names in imports.items()
        for name in names
        if (name in imports and depth(name) < depth(module))
        or (name.startswith("prefect") and depth(module) > LAYERS.index("tasks"))
    ]
    assert not upward


def test_no_imports_run_in_a_circle(imports):
    assert set(TopologicalSorter(imports).static_order()) >= set(imports)


def test_only_the_public_face_lies_loose():
    loose = {file.stem for file in (ROOT / "fdacore").glob("*.py")}
    assert loose == {"__init__", "errors", "estimator"}


def test_kernels_import_where_nothing_can_be_written():
    """The tests may run as root, who can write anywhere, so the refusal is staged."""
    script = (
        "import tempfile\n"
        "def refuse(*_, **__): raise PermissionError\n"
        "tempfile.TemporaryFile = refuse\n"
        "import fdacore; fdacore.CurveClusterer, fdacore.SOM, fdacore.epigraph_indices\n"
        "import fdacore.methods.hypotheses"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {file.parent.relative_to(ROOT) for top in TOPS for file in (ROOT / top).rglob("*.py")}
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

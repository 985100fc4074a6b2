"""What Prefect's UI shows and sends. test_browser.py drives the UI itself."""

import asyncio
from pathlib import Path

import httpx
import jsonschema
import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from fdacore.deployments import retrying, serving
from fdacore.errors import InputError
from fdacore.flows.inbox import update_flow
from fdacore.flows.run import run_flow
from fdacore.settings.tree import Settings
from fdacore.tasks.artifacts import as_plain_text

QUICK = Settings(view="raw", method="kmeans", k=2)


@pytest.mark.parametrize("key", serving.FLOWS)
def test_every_field_is_described(key):
    schema = serving._flows()[key].parameters
    sections = [schema.properties, *(one["properties"] for one in schema.definitions.values())]
    for fields in sections:
        for name, field in fields.items():
            section = schema.definitions.get(field.get("$ref", "").rpartition("/")[2], {})
            assert field.get("description") or section.get("description"), name


@pytest.mark.parametrize(
    ("typed", "k"), [("3", 3), (" 3\n", 3), (3, 3), ("auto\n", "auto"), ("", "auto")]
)
def test_a_number_is_taken_as_typed(typed, k):
    given = {"k": typed, "smoothing": {"penalty": "1e-3"}, "reading": {"label": "kind\n"}}
    jsonschema.validate(given, Settings.model_json_schema())
    settings = Settings.model_validate(given)
    assert (settings.k, settings.smoothing.penalty, settings.reading.label) == (k, 0.001, "kind")


def test_paths_are_taken_as_they_were_meant(lab, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    lab.drop("a.csv", n=3)
    update_flow(f' "{lab.inbox}"', "~/out\n", settle=0)
    assert lab.states() == {"a.csv": "waiting"}
    assert {path.name for path in tmp_path.iterdir()} == {"home", "inbox", "out"}
    with pytest.raises(InputError, match="lies in the inbox"):
        update_flow(f"{lab.inbox}\n", "~/inbox/out")
    with pytest.raises(InputError, match="lies in the input"):
        run_flow([Path("~/inbox")], lab.inbox / "out")


def test_results_in_a_watched_folder_are_no_data(running_lab, curves_file):
    lab = running_lab
    run_flow([curves_file("elsewhere.csv")], lab.inbox / "results", QUICK)
    (lab.inbox / "other").mkdir()
    update_flow(lab.inbox / "other", lab.inbox / "second", settle=0)
    lab.drop("results/data.csv", n=3)
    lab.update()
    assert lab.states() == {"results/data.csv": "assigned"}


def test_a_pass_is_named_after_what_it_did(running_lab):
    def ended():
        state = update_flow(running_lab.inbox, running_lab.out, settle=0, return_state=True)
        own = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})
        with get_client(sync_client=True) as client:
            (run,) = client.read_flow_runs(flow_run_filter=own)
        return run.state_name, run.name.removeprefix("update inbox: ")

    running_lab.drop("a.csv", n=4)
    assert ended() == ("Assigned", "4 curves of a.csv")
    assert ended() == ("Idle", "nothing new")
    (running_lab.inbox / "bad.csv").write_text("no curves here")
    assert ended() == ("BadFiles", "cannot use bad.csv")
    running_lab.drop("b.csv", n=30, groups=1, seed=1)
    assert ended() == ("Drift", "drift in a.csv, b.csv")


def test_a_summary_wraps_inside_its_block():
    lines = as_plain_text(["word " * 100]).splitlines()
    assert all(line.startswith("    ") and len(line) < 100 for line in lines)
    assert " ".join(lines).split() == ["word"] * 100


@pytest.mark.parametrize(("refusals", "status"), [(0, 200), (2, 200), (3, 503)])
def test_a_request_that_finds_the_database_busy_is_repeated(monkeypatch, refusals, status):
    monkeypatch.setattr(retrying, "PAUSES", (0, 0))
    bodies = []

    async def create(request):
        bodies.append(await request.body())
        if len(bodies) <= refusals:
            raise TimeoutError
        return Response(bodies[-1])

    busy = {Exception: lambda *_: Response(status_code=503)}
    app = Starlette(routes=[Route("/", create, methods=["POST"])], exception_handlers=busy)
    transport = httpx.ASGITransport(retrying.with_retries(app), raise_app_exceptions=False)
    answer = asyncio.run(httpx.AsyncClient(transport=transport).post("http://test/", content=b"x"))
    assert answer.status_code == status
    assert bodies == [b"x"] * min(refusals + 1, 3)

import shutil

import pandas as pd
import pytest

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1300, "height": 1200})
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        yield page


def log_in(page, served):
    """Gives the list to which requests to any other address are added."""
    outside = []
    page.route(
        lambda url: not url.startswith(f"{served.url}/"),
        lambda route: (outside.append(route.request.url), route.abort()),
    )
    page.goto(served.url)
    page.locator("input[type=password]").fill(served.auth)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Runs", exact=True).wait_for()
    return outside


def test_fill_in_and_submit_a_form(page, serve, curves_file, eventually, tmp_path, monkeypatch):
    from playwright.sync_api import expect

    monkeypatch.setenv("HOME", str(tmp_path))
    served, file = serve(), curves_file(groups=3)
    outside = log_in(page, served)
    page.get_by_role("link", name="Deployments", exact=True).click()
    page.get_by_role("link", name="Cluster curves", exact=True).click()
    page.wait_for_url("**/deployments/deployment/**")
    page.goto(f"{page.url.partition('?')[0]}/run")
    page.get_by_role("button", name="Add item").first.click()
    boxes = page.locator("textarea")
    expect(boxes.nth(2)).to_have_value("auto")
    # The first three boxes: the input, the folder for the results, and K.
    for box, typed in enumerate((f"{file}\n", "~/out\n", "3")):
        boxes.nth(box).fill(typed)
    page.screenshot(path=tmp_path / "form.png")
    with page.expect_response("**/create_flow_run") as answer:
        page.get_by_role("button", name="Submit").click()
    assert answer.value.ok, answer.value.text()
    run = answer.value.json()["id"]
    eventually(lambda: served.state(run) in ("COMPLETED", "FAILED"))
    sizes = pd.read_csv(tmp_path / "out" / "assignments.csv")["cluster"].value_counts()
    assert sizes.tolist() == [20, 20, 20]
    assert not outside


def test_the_inbox_page_loads_alone_and_fits_a_phone(running_lab, page):
    running_lab.drop("<img src=x> with a rather long name.csv", n=12)
    (running_lab.inbox / "bad.csv").write_text("no curves here")
    running_lab.update()
    address, requests = (running_lab.out / "report.html").as_uri(), []
    page.set_viewport_size({"width": 360, "height": 700})
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert "<img src=x>" in page.inner_text("main")


def test_log_in_retry_a_run_and_see_its_cached_steps_and_figure(
    page, serve, curves_file, eventually, tmp_path
):
    from playwright.sync_api import expect

    served, file, out = serve(), curves_file("![x](y) <b>.csv"), tmp_path / "out"
    settings = {"view": "raw", "method": "kmeans", "k": 2}
    run = served.launch("cluster-curves", inputs=[str(file)], out=str(out), settings=settings)
    eventually(lambda: served.state(run) == "COMPLETED")
    shutil.rmtree(out)

    outside = log_in(page, served)
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_role("link", name=f"cluster {file.name}").first.click()
    expect(page.get_by_role("tab", name="Task Runs")).to_be_visible()

    page.wait_for_timeout(4000)  # A click on the menu is lost while the page still loads.
    page.locator("button[aria-haspopup=menu]").first.click()
    page.get_by_role("menuitem", name="Retry").click()
    page.get_by_role("button", name="Retry").click()
    # Requests pass the route above only while the test is inside a call to the page.
    expect(page.get_by_text("scheduled for retry")).to_be_visible()
    eventually(out.exists)
    eventually(lambda: served.state(run) == "COMPLETED")
    page.reload()
    page.get_by_role("tab", name="Task Runs").click()
    expect(page.get_by_role("link", name=f"smooth {file.name}").first).to_be_visible()
    expect(page.get_by_text("Cached", exact=True).nth(7)).to_be_visible()
    page.screenshot(path=tmp_path / "steps.png", full_page=True)

    def open_artifact(key):
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text(key, exact=True).first.click()

    open_artifact("figure")
    figure = page.get_by_alt_text("The curves of each cluster")
    expect(figure).to_be_visible()
    assert figure.evaluate("image => image.naturalWidth") > 300
    page.screenshot(path=tmp_path / "figure.png")
    page.go_back()
    open_artifact("clusters")
    expect(page.get_by_role("cell", name="50.0%")).to_have_count(2)
    page.go_back()
    open_artifact("summary")
    expect(page.locator("pre").first).to_contain_text(file.name)
    page.screenshot(path=tmp_path / "summary.png")
    shown = served.post("artifacts/filter", artifacts={"flow_run_id": {"any_": [run]}})
    assert sorted(filter(None, (artifact["key"] for artifact in shown))) == [
        "clusters",
        "figure",
        "summary",
    ]
    assert not outside

import shutil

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


def test_log_in_retry_a_run_and_see_its_cached_steps_and_figure(
    serve, curves_file, eventually, tmp_path
):
    from playwright.sync_api import expect, sync_playwright

    served, file, out = serve(), curves_file("![x](y) <b>.csv"), tmp_path / "out"
    settings = {"view": "raw", "method": "kmeans", "k": 2}
    run = served.launch("cluster-curves", inputs=[str(file)], out=str(out), settings=settings)
    eventually(lambda: served.state(run) == "COMPLETED")
    shutil.rmtree(out)

    outside = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1300, "height": 1200})
        page.set_default_timeout(90_000)
        expect.set_options(timeout=90_000)
        page.route(
            lambda url: not url.startswith(f"{served.url}/"),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(served.url)
        page.locator("input[type=password]").fill(served.auth)
        page.keyboard.press("Enter")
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
    assert not outside

import shutil

import pytest

from fdacore.report.inbox import inbox_page

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def inbox(inbox_tables, tmp_path_factory):
    path = tmp_path_factory.mktemp("inbox") / "index.html"
    path.write_text(inbox_page(*inbox_tables(8), "<b>lab</b>"), encoding="utf-8")
    return path


@pytest.mark.parametrize(("name", "text"), [("page", r"$\x$<img src=x>"), ("inbox", "<b>odd</b>")])
def test_a_page_loads_alone_fits_a_phone_and_keeps_text_as_text(browser, request, name, text):
    address = request.getfixturevalue(name).as_uri()
    tab, requests, complaints = browser.new_page(viewport={"width": 360, "height": 700}), [], []
    tab.on("request", lambda sent: requests.append(sent.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(address)
    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 3
    assert min(widths) > 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert text in tab.inner_text("main")
    policy = tab.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'")

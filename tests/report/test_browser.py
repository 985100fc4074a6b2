import shutil

import numpy as np
import pytest

import fdacore

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
AWKWARD = r"$\x$<img src=x>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page, which must load nothing else and raise no complaint."""
    requests, complaints = [], []

    def opened(path, width=1000, **options):
        tab = browser.new_page(viewport={"width": width, "height": 700}, **options)
        tab.on("request", lambda sent: sent.url != path.as_uri() and requests.append(sent.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", lambda error: complaints.append(error))
        tab.goto(path.as_uri())
        return tab

    yield opened
    assert [url for url in requests if not url.startswith("data:")] == []
    assert complaints == []


def listed(tab):
    return tab.locator("#explorer-list bdi").all_inner_texts()


def drawn_values(tab, selector):
    """A line's values, read back through the ticks of its plot."""
    return np.array(
        tab.evaluate(
            """selector => {
              const svg = document.querySelector("#explorer-plots svg");
              const heights = (path) => [...path.getAttribute("d").matchAll(/ (-?[\\d.]+)/g)].map((m) => +m[1]);
              const [a, b] = [...svg.querySelectorAll(".rule")].map((rule) => [heights(rule)[0], +rule.nextSibling.textContent]);
              return heights(svg.querySelector(selector)).map((y) => a[1] + ((y - a[0]) * (b[1] - a[1])) / (b[0] - a[0]));
            }""",  # noqa: E501
            selector,
        )
    )


@pytest.mark.parametrize("scripts", [True, False])
def test_a_page_is_whole_and_fits_a_phone(visit, page, scripts):
    tab = visit(page, 360, java_script_enabled=scripts)
    assert tab.is_visible("#explorer-search") == scripts
    for summary in tab.locator("summary").all():
        summary.click()
    assert min(tab.evaluate("[...document.images].map(image => image.naturalWidth)")) > 0
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert AWKWARD in tab.inner_text("main")
    assert tab.locator("td[data-heading='Mean $fat_$']").first.is_visible()
    policy = tab.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    assert policy.startswith("default-src 'none'; script-src 'sha256-")


def test_a_curve_is_found_by_id_and_drawn_over_its_cluster(visit, page, model, curves):
    tab = visit(page)
    tab.fill("#explorer-search", "S3")
    assert listed(tab)[0] == "s3"
    row = model.assignments_.iloc[3]
    about = f"s3 · Cluster {row['cluster']} · confidence {row['confidence']:.2f}"
    assert about in tab.inner_text("#explorer-about")
    np.testing.assert_allclose(drawn_values(tab, ".chosen"), curves[3], atol=0.02)
    median = np.median(curves[model.labels_ == row["cluster"]], axis=0)
    np.testing.assert_allclose(drawn_values(tab, ".median"), median, atol=0.02)


def test_curves_are_found_by_column_flag_cluster_and_unit(visit, page, model):
    tab, table = visit(page), model.assignments_
    for query in ("油", "kind = 油"):
        tab.fill("#explorer-search", query)
        assert listed(tab) == table["id"][table["kind"] == "油"].tolist()
    tab.locator("td [data-cluster='0']").first.click()
    assert listed(tab) == table["id"][table["cluster"] == 0].tolist()
    tab.check("#explorer-flagged")
    assert listed(tab) == table["id"][(table["cluster"] == 0) & (table["flags"] != "")].tolist()
    unit = table["unit"][5]
    tab.click(f"[data-unit='{unit}']")
    assert listed(tab) == table["id"][table["unit"] == unit].tolist()
    tab.locator("span[data-row='1']").first.click()
    about = tab.inner_text("#explorer-about")
    assert AWKWARD in about
    assert table["flags"][1].replace(" ", ", ").replace("_", " ") in about
    assert table["reason"][1] in about


def test_text_stays_text_in_the_script(visit, curves, tmp_path):
    text = "</script><!--<script>\u2028<b>\"'&amp;"
    named = curves.assign_coords({text: ("curve", [text] * 60), "__proto__": curves["kind"]})
    named = named.assign_attrs(long_name=text).assign_coords(curve=[text, *map(str, range(59))])
    fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(named).write_report(
        tmp_path / "r.html"
    )
    tab = visit(tmp_path / "r.html")
    tab.locator("#explorer-list button").first.click()
    shown = text.replace("\u2028", " ")
    assert f"{shown}: {shown}" in tab.inner_text("#explorer-about")
    assert "__proto__: 油" in tab.inner_text("#explorer-about")
    assert tab.evaluate("document.scripts.length") == 2


def test_a_sparse_curve_is_drawn_as_its_own_visits(visit, curves, tmp_path):
    sparse = curves.where(np.random.default_rng(0).random(curves.shape) < 0.15)
    fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(sparse).write_report(
        tmp_path / "r.html"
    )
    tab = visit(tmp_path / "r.html")
    tab.fill("#explorer-search", "s6")
    visits = sparse[6].dropna("wavelength")
    np.testing.assert_allclose(drawn_values(tab, ".chosen.visits"), visits, atol=0.02)
    assert tab.locator("#explorer-plots .median.estimate").count() == 1

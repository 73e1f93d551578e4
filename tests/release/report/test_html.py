import os
import re
import shutil

import pytest

from reticent.core.findings import Attack, Chart, Findings, Grid, Note, Section
from reticent.release.report.charts import draw
from reticent.release.report.html import to_fragment, to_page

MARKUP = '"><script>document.title="ran"</script><img src=x.png>'


def everywhere(text):
    blocks = [
        Note(text),
        Note(text, command=True),
        Grid([[text, text]], [text, text]),
        Attack(text, text, text, 0.5, 0.1),
        Chart("bars", text, [text], {text: [1]}, y_label=text),
        Chart("lines", text, [1, 2], {text: [1, 2]}, x_label=text, y_label=text),
    ]
    return Findings(text, Note(text, "bad"), [Section(text, blocks)])


@pytest.mark.parametrize("render", [to_page, to_fragment])
def test_markup_is_escaped_everywhere(render):
    assert not re.search("<script|<img", render(everywhere(MARKUP)))


def test_a_fragment_styles_only_itself():
    styles = re.search("<style>(.*)</style>", to_fragment(everywhere("x")), re.DOTALL)[1]
    assert all(rule.startswith(".reticent") for rule in styles.splitlines() if rule)


def test_bars_are_in_proportion():
    drawing = draw(Chart("bars", "", ["a", "b"], {"s": [1, 3]}))
    corners = [re.findall(r"([\d.]+) ", s.path) for s in drawing.shapes if s.role == "bar"]
    short, long = (float(xs[1]) - float(xs[0]) for xs in corners)
    assert long == pytest.approx(3 * short, rel=0.01)


@pytest.mark.parametrize("kind", ["bars", "lines"])
@pytest.mark.parametrize("figures", [[], [0], [5, 5], [-3, 1e12], [1e-9, float("nan")]])
@pytest.mark.parametrize("spell", [str, float])
def test_any_figures_stay_inside_the_chart(kind, figures, spell):
    x = [spell(n) for n in range(len(figures))]
    drawing = draw(Chart(kind, "", x, {"s": figures}, bands={"s": (figures, figures)}))
    for shape in drawing.shapes:
        for point in shape.path[1:].split("L"):
            across, down = map(float, point.split())
            assert 0 <= across <= drawing.width
            assert 0 <= down <= drawing.height


def test_in_a_browser_the_report_asks_for_nothing_and_runs_nothing(cli, tmp_path):
    chromium = shutil.which("chromium")
    if chromium is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    script = "<script>alert(1)</script>"
    rows = [f"{script},age", *[f"<script>{n % 2}</script>,{n % 3}" for n in range(30)]]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    (tmp_path / "less.csv").write_text("\n".join(rows[:-1]))
    assert cli("audit", "less.csv", "--original", "t.csv", "--report", "r.html").code == 1
    address, requests = (tmp_path / "r.html").as_uri(), []
    with sync_playwright() as playwright:
        assert chromium, "CI needs Chromium"
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address, wait_until="networkidle")
        assert requests == [address]
        assert page.locator("script").count() == 0
        assert script in page.inner_text("body")
        assert "<script>1</script>" in page.text_content("body")

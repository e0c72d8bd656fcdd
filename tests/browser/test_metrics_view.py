import math
import re

import pytest
from playwright.sync_api import expect

from tests.support import append, line, start_simulator


@pytest.fixture
def book(notebook, sqlite_store, tmp_path):
    """A panel on two sites, with a long curve and every kind of awkward one."""
    workspace = start_simulator(tmp_path / "workspace")
    curves = {
        "loss": [9.0 if step == 1234 else 1 + math.exp(-step / 500) for step in range(3000)],
        "diverged": [0.5, 0.25, math.nan, 0.1, math.nan, math.inf],
        "reaches_zero": [1.0, 0.01, 0.0],
        "single": [0.75],
    }
    for number in (1, 2):
        append(workspace / f"site-{number}" / "log.txt", line("here"))
        run = sqlite_store.new_run(f"site-{number}")
        for name, values in curves.items():
            sqlite_store.log(
                run, name, [(100 * step, step, value / number) for step, value in enumerate(values)]
            )
        sqlite_store.log(run, "stepless", [(n, 0, float(n)) for n in range(4)])
    book = notebook(
        f"display(MetricsPanel({str(workspace)!r}, tracking_uri={sqlite_store.uri!r}))", width=1100
    )
    expect(book.find(".tw-chart path.line")).to_have_count(10)
    return book


def chart(book, name):
    return book.find(".tw-chart").filter(has=book.page.get_by_text(name, exact=True))


def heights(figure):
    """How far down each point of the first line is drawn, in pixels."""
    path = figure.locator("path.line").first.get_attribute("d") or ""
    return [float(y) for y in re.findall(r"[ML][-\d.e]+,([-\d.e]+)", path)]


def point_at(book, figure, share):
    box = figure.locator(".tw-plot-area").bounding_box()
    book.page.mouse.move(box["x"] + share * box["width"], box["y"] + 20)


def test_awkward_values_draw_sensibly(book):
    expect(chart(book, "diverged").locator(".tw-chart-note")).to_contain_text("NaN at site-1 and site-2")
    expect(chart(book, "diverged").locator(".object_grp")).to_have_count(2 + 4)
    expect(chart(book, "single").locator(".object_grp")).to_have_count(2)
    expect(chart(book, "stepless")).to_contain_text("by order")

    book.page.get_by_role("button", name="log y").click()
    expect(chart(book, "reaches_zero").locator(".tw-chart-note")).to_contain_text("≤ 0")
    book.until(lambda: len(heights(chart(book, "reaches_zero"))) == 2)
    for figure in book.find(".tw-chart").all():
        book.until(lambda figure=figure: figure.locator(".tick text").count() >= 2)
        assert all(0 <= y <= 131 for y in heights(figure))


def test_thinning_zoom_and_hover(book):
    loss = chart(book, "loss")
    drawn = book.until(lambda: heights(loss))
    assert len(drawn) <= 802
    assert sum(y < 20 for y in drawn) == 1  # the spike

    point_at(book, loss, 0.4)
    book.page.mouse.down()
    point_at(book, loss, 0.43)
    book.page.mouse.up()
    book.until(lambda: 85 <= len(heights(loss)) <= 95)
    point_at(book, loss, 0.5)
    step = int(re.search(r"step ([\d,]+)", loss.locator(".tw-tip").inner_text())[1].replace(",", ""))
    assert 1240 <= step <= 1250
    values = [float(text) for text in loss.locator(".tw-tip-value").all_text_contents()]
    assert values == pytest.approx([(1 + math.exp(-step / 500)) / site for site in (1, 2)], rel=1e-4)
    loss.get_by_role("button", name="Reset zoom").click()
    book.until(lambda: len(heights(loss)) == len(drawn))


def test_the_controls(book):
    loss = chart(book, "loss")
    book.page.get_by_role("button", name="site-2").click()
    expect(book.find(".tw-chart path.line")).to_have_count(5)
    book.page.get_by_label("x axis").select_option("time")
    expect(loss).to_contain_text("by time, in minutes")
    book.page.get_by_label("Smoothing").select_option("0.9")
    loss.locator(".tw-plot-area").press("ArrowLeft")
    expect(loss.locator(".tw-tip")).to_contain_text("smoothed")

    book.find("summary").filter(has_text="Metrics: 5 of 5").press("Enter")
    book.page.get_by_label("single", exact=True).uncheck()
    expect(book.find(".tw-chart-name")).to_have_text(["loss", "diverged", "reaches_zero", "stepless"])

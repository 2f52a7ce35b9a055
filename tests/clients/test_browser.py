"""The viewer at VIEWER and the report PAGE in a real browser. Every reply began with TEXT."""

import html
import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

VIEWER, TEXT = os.environ["VIEWER"], os.environ["TEXT"]
REPORT = "file://" + os.environ["PAGE"]


@pytest.fixture(params=[1280, 390])
def page(browser, request):
    page = browser.new_page(viewport={"width": request.param, "height": 800})
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    assert errors == []
    assert all(url.startswith((VIEWER, REPORT)) for url in requests)
    assert page.locator("img").count() == 0 and "owned" not in page.title()
    page.close()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("start", [f"{VIEWER}#run=main", REPORT])
def test_a_flip_is_found_read_whole_and_linked(page, start):
    page.goto(start)
    expect(page.locator(".pager")).to_contain_text("of 60")
    page.get_by_label("method", exact=True).select_option("debate")
    expect(page.locator(".pager")).to_contain_text("of 30")
    page.get_by_label("Search").fill("needle")
    expect(page.locator(".row")).to_have_count(1)
    page.go_back()
    page.go_back()
    expect(page.locator(".pager")).to_contain_text("of 60")
    expect(page.get_by_label("Search")).to_have_value("")
    expect(page.get_by_label("method", exact=True)).to_have_value("")

    page.locator(".chip", has_text="right to wrong").click()
    expect(page.locator(".row")).to_have_count(1)
    assert fits(page)
    page.locator(".row", has_text="<b>Needle</b>").click()
    expect(page.locator(".message")).to_have_count(6)
    expect(page.locator(".map g:not(.chosen) > path")).to_have_count(9)
    page.locator(".message").last.get_by_role("link", name="#5 solver.2").click()
    page.reload()
    chosen = page.locator(".message.chosen")
    expect(chosen.locator("header")).to_be_in_viewport()
    for text in ["#5 solver.2", "right to wrong", TEXT, "The end."]:
        expect(chosen).to_contain_text(text)
    expect(page.locator(".message.seen")).to_have_count(3)
    for fold, text in [("Prompt", "<b>Needle</b>"), ("Reasoning", "A private thought.")]:
        chosen.get_by_text(fold, exact=True).click()
        expect(chosen).to_contain_text(text)

    page.get_by_label("Result beside it").select_option(label="✓ majority_vote")
    expect(page.locator(".deliberation h3")).to_have_text(["debate", "majority_vote"])
    assert fits(page)
    page.get_by_text("All results").click()
    expect(page.locator(".chip.set")).to_contain_text("right to wrong")


def test_runs_are_listed_and_stand_side_by_side(page):
    page.goto(VIEWER)
    expect(page.locator(".row")).to_have_count(3)
    page.locator(".row", has=page.get_by_text("main", exact=True)).click()
    page.locator(".row", has_text="Question number 0").first.click()
    expect(page.locator(".score td").first).to_have_text("+1.0000")
    page.get_by_label("Run beside it").select_option("shared.zip")
    titles = ["majority_vote in main", "majority_vote in shared.zip"]
    expect(page.locator(".deliberation h3")).to_have_text(titles)
    page.keyboard.press("j")
    expect(page.locator(".question")).to_have_text("Question number 1?")
    expect(page.locator(".deliberation h3")).to_have_text(titles)
    page.goto(f"{VIEWER}#run=main&result=gone")
    expect(page.get_by_role("alert")).to_contain_text("no result `gone`")


def test_the_report_needs_no_other_file_and_fits_a_screen_and_a_sheet(page):
    page.goto(REPORT)
    expect(page.locator(".summary")).to_be_in_viewport(ratio=1)
    with page.expect_download() as download:
        page.get_by_text("CSV").first.click()
    assert Path(download.value.path()).read_text().startswith("method,n,failed,accuracy")

    label = page.locator(".plot svg:visible text").first
    assert label.bounding_box()["height"] >= 11
    box = page.locator(".scroll").first
    box.scroll_into_view_if_needed()
    box.evaluate("box => box.scrollLeft = 9999")
    expect(box.get_by_text("majority_vote")).to_be_in_viewport(ratio=0.9)

    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    assert fits(page)
    overflows = "boxes => boxes.some(box => box.scrollWidth > box.clientWidth + 1)"
    assert not page.locator(".scroll").evaluate_all(overflows)


def test_a_sweep_sorts_by_number_and_charts_any_cell(page):
    page.goto(f"{VIEWER}#run=swept")
    page.get_by_text("Report").click()
    board = page.locator("#leaderboard")
    board.get_by_role("button", name="p", exact=True).click()
    swept = board.locator("td:nth-child(2)")
    expect(swept).to_have_text(["0.25", "0.25", "0.5", "0.5", "1", "1"])
    board.get_by_label("Cell shown").select_option(label="p=1")
    expect(board.locator(".plot:visible")).to_contain_text("Accuracy (p=1)")
    page.locator(".row").first.click()
    expect(page.locator(".message")).to_have_count(3)


def test_the_report_works_in_a_notebooks_frame(page):
    report = html.escape(Path(os.environ["PAGE"]).read_text())
    page.goto(f"{VIEWER}api/runs")
    page.set_content(f'<iframe sandbox="allow-scripts" height="700" srcdoc="{report}"></iframe>')
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Transcripts").click()
    frame.get_by_label("Search").fill("number 2")
    expect(frame.locator(".pager")).to_contain_text("of 22")
    frame.get_by_label("Search").fill("needle")
    expect(frame.locator(".row")).to_have_count(2)
    frame.locator(".row").last.click()
    expect(frame.locator(".message")).to_have_count(6)

"""A report in a real browser. PAGE is of a run in which every reply was TEXT."""

import os
import shutil

from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def test_the_page_filters_sorts_and_keeps_text_as_text():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on PATH"
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        errors, requests = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto("file://" + os.environ["PAGE"])

        browser = page.locator(".browser")
        expect(browser).to_contain_text("1–20 of 60")
        browser.get_by_label("method").select_option("debate")
        browser.get_by_label("Search").fill("needle")
        expect(browser.locator("details")).to_have_count(1)
        browser.locator("summary").click()
        expect(browser.locator("tbody tr")).to_have_count(6)
        last = browser.locator("tbody tr").last
        expect(last).to_contain_text("solver.0 (#1), solver.1 (#2), solver.2 (#3)")
        expect(last).to_contain_text(os.environ["TEXT"])
        expect(browser.locator("summary")).to_contain_text("<b>Needle</b>")

        leaderboard = page.locator(".sortable").first
        leaderboard.locator("th", has_text="calls").click()
        expect(leaderboard.locator("tbody tr").first).to_contain_text("debate")

        assert page.locator("img").count() == 0 and page.title() == "main"
        assert errors == [] and len(requests) == 1

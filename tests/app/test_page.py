"""The page in a real browser, by the keyboard."""

import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from labeling_samples import saved, served, tagged, tickets

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)  # the first fit may have to compile
pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="needs Chromium"),
    pytest.mark.usefixtures("priory"),
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def tab(browser):
    """Opens an address. No script may fail, and nothing may be asked of another address."""
    context, faults = browser.new_context(), []

    def open_tab(address, view="label"):
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda asked: asked.url.startswith(address) or faults.append(asked.url))
        page.goto(f"{address}#{view}")
        expect(page.locator(f"#view-{view}")).to_be_visible()
        return page

    yield open_tab
    context.close()
    assert not faults


def shown_row(page):
    return int(page.locator(".card:visible").get_attribute("data-row"))


def answer(page, *keys, text=""):
    """Answers the row that is shown, waits for another, and tells which was answered."""
    row = shown_row(page)
    page.keyboard.type(text)
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(f'.card[data-row="{row}"]:visible')).to_have_count(0)
    return row


def test_from_no_label_to_a_filled_file(tab):
    truth = tickets(n_labeled=0)
    pl.read_csv("tickets.csv").drop("topic").write_csv("tickets.csv")
    with served() as (address, _):
        page = tab(address)
        rows = [answer(page, "Enter", text=truth[shown_row(page)]) for _ in range(12)]
        expect(page.locator("#activity")).to_have_text("Up to date")
        expect(page.locator(".expected")).to_contain_text(re.compile(r"\d+% to "))
        rows.append(answer(page, "Enter", text=truth[shown_row(page)][:3]))
        expect(page.locator(".card p mark").first).to_be_visible()
        page.keyboard.press("[")
        page.get_by_role("radio", name="Every row").press("Space")
        page.get_by_role("button", name="Fill 227 rows and save").press("Enter")
        expect(page.locator(".done")).to_contain_text("Filled 227 rows")
        expect(page.locator(".commands")).to_contain_text("priory fill tickets-labeled.csv")
    assert {row: name for row, name in enumerate(saved()) if name} == {r: truth[r] for r in rows}
    assert np.mean(np.array(saved("tickets-filled.csv")) == truth) > 0.9


def test_keys_skip_undo_and_reload(tab):
    truth = tickets()
    with served() as (address, _):
        page = tab(address)
        accepted, numbered, skipped = (answer(page, key) for key in ("Enter", "2", "ArrowRight"))
        mistaken = answer(page, "Enter", text="oops")
        answer(page, "ArrowLeft")
        assert shown_row(page) == mistaken
        expect(page.locator(".classes")).not_to_contain_text("oops")
        page.reload()
        assert shown_row(page) == mistaken
        answer(page, "Control+z")
        assert shown_row(page) == skipped
        page.keyboard.type("N/A\n")
        expect(page.locator("#problems")).to_contain_text("would be read as no label")
        page.keyboard.press("Escape")
        page.keyboard.press("?")
        expect(page.get_by_role("dialog")).to_contain_text("Skip the row")
    given = {row: name for row, name in enumerate(saved()) if name and row >= 45}
    assert given == {accepted: truth[accepted], numbered: "delivery"}
    expect(page.locator("#problems")).to_contain_text("priory has stopped")


def test_browse_label_in_bulk_undo_and_merge(tab):
    tickets()
    has_word = pl.read_csv("tickets.csv")["text"].str.contains("courier")
    with served() as (address, session):
        page = tab(address, "browse")
        page.keyboard.type("courier")
        expect(page.locator(".panel header b")).to_have_text(f"{has_word.sum()} rows")
        page.get_by_role("button", name="Label all").press("Enter")
        page.keyboard.type("post\n")
        expect(page.get_by_text("in bulk", exact=True)).to_have_count(n := has_word[45:].sum())
        page.keyboard.press("Control+z")
        expect(page.get_by_text("in bulk", exact=True)).to_have_count(0)
        expect(page.locator("#last")).to_have_text(f"Undone: Labeled {n} rows as post")

        for key in ("/", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        row = answer(page, "3")
        assert (row, session.labels.label(row)) == (has_word.arg_true()[0], ("returns",))
        page.get_by_role("button", name="Rename or merge delivery").press("Enter")
        page.keyboard.type("Billing\n")
        expect(page.locator(".classes h2")).to_have_text("2 classes")
    assert (saved().count("billing"), saved().count("returns")) == (29, 16)


def test_a_kept_label_is_not_doubted_again(tab):
    truth = tickets(n_labeled=120)
    frame = pl.read_csv("tickets.csv")
    frame.with_columns(frame["topic"].scatter([0, 3], "returns")).write_csv("tickets.csv")
    with served() as (address, _):
        page = tab(address, "check")
        expect(page.locator("#doubts")).to_have_text("2")
        kept, changed = answer(page, "Enter"), answer(page, "1")
    assert (saved()[kept], saved()[changed]) == ("returns", truth[changed])
    with served() as (address, _):
        expect(tab(address, "check").get_by_role("main")).to_contain_text("No label is in doubt")


def test_keys_toggle_tags(tab):
    truth = tagged()
    frame = pl.read_csv("tickets.csv")
    frame.with_columns(frame["topic"].scatter(1, "delivery")).write_csv("tickets.csv")
    with served(tags="|") as (address, _):
        page = tab(address)
        accepted = answer(page, "Enter")
        added = answer(page, "Enter", "Enter", text="new")
        toggled = answer(page, "4", "Enter")
        page.keyboard.press("]")
        page.get_by_role("link", name="Check").press("Enter")
        expect(page.locator(".doubt")).to_contain_text("urgent")
        while shown_row(page) != 1:
            answer(page, "ArrowRight")
        answer(page, "4", "Enter")
        page.keyboard.press("]")
        page.get_by_role("radio", name="Every row").press("Space")
        page.get_by_role("button", name="Fill 117 rows and save").press("Enter")
        expect(page.locator(".done")).to_contain_text("Filled 117 rows, and left 0 blank")
    tags = [set(cell.split("|")) for cell in saved("tickets-filled.csv")]
    assert (tags[accepted], tags[1]) == (set(truth[accepted]), set(truth[1]))
    assert tags[added] == {*truth[added], "new"}
    assert tags[toggled] == set(truth[toggled]) ^ {"urgent"}


def test_a_second_tab_overwrites_nothing(tab):
    tickets()
    with served(model="naive") as (address, session):
        first, second = tab(address), tab(address)
        assert shown_row(first) == shown_row(second)
        second.route("**/api/state", lambda route: None)  # so it has not heard of the answer
        second.wait_for_event("request")
        row = answer(first, "1")
        answer(second, "2")
        expect(second.locator("#problems")).to_contain_text("in another tab")
        assert session.labels.label(row) == ("billing",)


def test_cells_stay_text_and_the_controls_in_sight(tab):
    markup = '<img src=x onerror="document.title=1"><b>bold</b>'
    names = [f"{markup} kind{k}" for k in range(77)]
    cells = {f"{markup}{j}": np.random.default_rng(j).integers(9, size=200) for j in range(40)}
    texts = [f"{markup} word{row % 77} " * 150 for row in range(200)]
    pl.DataFrame(cells | {"text": texts, "topic": names * 2 + [None] * 46}).write_csv("tickets.csv")
    with served(model="naive") as (address, session):
        page = tab(address)
        for width, height in ((1280, 720), (768, 1024)):
            page.set_viewport_size({"width": width, "height": height})
            for control in (page.locator(".choice").last, page.get_by_role("button", name="Skip")):
                expect(control).to_be_in_viewport(ratio=1)
        expect(page.locator(".text p")).to_have_text(texts[shown_row(page)])
        row = answer(page, "ArrowDown", "ArrowUp", "Enter", text="kind76")
        assert session.labels.label(row) == (names[76],)
        page.keyboard.press("]")
        expect(page.locator("tbody")).to_contain_text(markup)
        assert page.locator("img").count() == 1  # the logo


def test_no_script_turns_a_string_into_markup():
    import priory.app

    scripts = list(Path(priory.app.__file__).with_name("static").glob("*.js"))
    assert scripts
    assert not [path for path in scripts if re.search(r"HTML|eval\(", path.read_text("utf-8"))]

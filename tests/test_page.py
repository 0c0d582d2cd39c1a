"""The three views, in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import comparison_to_rate, serving
from toys import ARTICLE

from prosefold.lab.comparison.ratings import open_ratings
from prosefold.web.app import create_app
from prosefold.web.worker import Worker

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(summarizer, writer, tmp_path_factory):
    workers = {
        "summarizer": Worker("summary", lambda: summarizer),
        "writer": Worker("essay", lambda: writer),
    }
    with (
        open_ratings(comparison_to_rate(tmp_path_factory.mktemp("rating"))) as ratings,
        serving(create_app(workers, ratings)) as address,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM) as browser,
    ):
        yield browser, address


@pytest.fixture
def page(site):
    """Fails if the page throws, opens a dialog or asks anything of another address."""
    (browser, address), faults = site, []
    with browser.new_page(base_url=address) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        yield page
    assert faults == []


def test_summarize_lights_each_phrases_source_from_the_keyboard(page, summarizer):
    article = f"😀 <script>alert(1)</script> {ARTICLE}"
    summary = summarizer.summarize(article, words=60)
    page.goto("/")
    page.get_by_label("Length").select_option("60")
    page.get_by_role("textbox", name="Article").fill(article)
    page.keyboard.press("Control+Enter")
    expect(page.locator("#summary")).to_have_text(summary.text)
    for phrase in summary.phrases:
        if phrase.source and any(map(str.isalnum, phrase.text)):
            expect(page.locator("#source mark")).to_have_text(article[slice(*phrase.source)])
            page.keyboard.press("Tab")
    assert page.locator("#source").text_content() == article
    assert page.locator("main script").count() == 0


def test_generated_words_and_joins_are_marked(page):
    phrases = [
        {"span": [0, 4], "source": None, "splice": False},
        {"span": [5, 13], "source": [0, 8], "splice": False},
        {"span": [14, 21], "source": [20, 27], "splice": True},
    ]
    answer = {"summary": "Then Ann sold a drum.", "phrases": phrases, "notes": []}
    page.route("**/api/summarize", lambda route: route.fulfill(json=answer))
    page.goto("/")
    page.get_by_role("textbox", name="Article").fill("Ann sold it. Bo had a drum.")
    page.get_by_role("button", name="Summarize").click()
    expect(page.locator("#summary .generated")).to_have_text("Then")
    page.locator("#summary .splice").hover()
    expect(page.locator("#source mark")).to_have_text("a drum.")


def test_a_dropped_file_is_read_in_its_own_encoding_and_errors_show(page):
    page.goto("/")
    drop = "bytes => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], 'a.txt')); return d }"  # noqa: E501
    for content, place, expected in [
        ("José’s café is open.".encode("utf-16"), "#summary", "José’s café is open."),
        (
            bytes(range(256)),
            "#summarize-status",
            "this file is not readable text; save it as UTF-8",
        ),
    ]:
        files = page.evaluate_handle(drop, list(content))
        page.dispatch_event("#summarize-form", "drop", {"dataTransfer": files})
        expect(page.locator(place)).to_have_text(expected)


def test_write_shows_essays_tied_to_their_graph(page, writer):
    topics = "dog, <b>beach</b>"
    essays = writer.write(topics, samples=3)
    page.goto("/#write")
    page.get_by_label("Topics").fill(topics)
    page.keyboard.press("Enter")
    expect(page.locator("#essays .result")).to_have_text([essay.text for essay in essays])
    first = page.locator("#essays article").first
    expect(first.locator(".node")).to_have_text([node.name for node in essays[0].nodes])
    shades = first.locator(".node").evaluate_all(
        "all => all.map(n => getComputedStyle(n).backgroundColor)"
    )
    assert len(set(shades)) > 3
    name = essays[0].words[0].node
    first.locator(".node").get_by_text(name, exact=True).focus()
    tied = [word.text for word in essays[0].words if word.node == name]
    expect(first.locator(".word.lit")).to_have_text(tied)
    expect(first.locator(".tie")).to_have_count(len(tied))


def test_rate_saves_each_rating_and_exports_text(page):
    for done in range(6):
        if done % 3 == 0:  # coming back finds the same place
            page.goto("/")
            page.get_by_role("link", name="Rate", exact=True).click()
            page.get_by_label("Your name").fill("Ann")
            page.keyboard.press("Enter")
        expect(page.locator("#rate-status")).to_contain_text(f"{done} of 6")
        expect(page.locator("#nearest li")).to_have_count(10)
        page.keyboard.type("1234")
        page.keyboard.press("Enter")
    expect(page.locator("#rate-status")).to_contain_text("All 6")
    with page.expect_download() as download:
        page.get_by_role("link", name="Ratings (CSV)").click()
    assert ",1,2,3,4,'=SUM(A1)," in download.value.path().read_text("utf-8")

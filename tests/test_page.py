"""The three views, in headless Chromium."""

import re
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from hub import stand_in_hub
from playwright.sync_api import expect, sync_playwright
from servers import AS_TYPED, Scribe, comparison_to_rate, serving, wait_until
from tiny_backbones import tiny_backbone
from toys import ARTICLE

import prosefold
from prosefold.lab.comparison.ratings import Ratings, open_ratings
from prosefold.lab.comparison.result import Sample
from prosefold.runtime.download import Source
from prosefold.web.app import create_app
from prosefold.web.essay_worker import EssayWorker, Unopened
from prosefold.web.summary_worker import SummaryWorker

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
expect.set_options(timeout=30_000)

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True, "is_mobile": True}
SECOND = "The ferry to the island runs twice a day."
FILES = """([bytes, name]) => {
  const carried = new DataTransfer();
  carried.items.add(new File([new Uint8Array(bytes)], name));
  return carried;
}"""
CLIPBOARD = """async () => {
  const [item] = await navigator.clipboard.read();
  return [item.types, await (await item.getType("text/plain")).text()];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as tool, tool.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture(scope="module")
def site(summarizer, writer, tmp_path_factory):
    scribe = Scribe()
    workers = {
        "summarizer": SummaryWorker(summarizer),
        "scribe": EssayWorker(prosefold.Writer(scribe)),
        "writer": EssayWorker(writer),
    }
    with (
        open_ratings(comparison_to_rate(tmp_path_factory.mktemp("rating"))) as ratings,
        serving(create_app(workers, ratings)) as address,
    ):
        yield SimpleNamespace(address=address, ratings=ratings, scribe=scribe)


@contextmanager
def visiting(browser, address, **device):
    """Fails if the page throws, opens a dialog or asks anything of another address."""
    faults, clipboard = [], ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=address, permissions=clipboard, **device) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        context.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def page(browser, site):
    with visiting(browser, site.address) as page:
        yield page


@pytest.fixture
def phone(browser, site):
    with visiting(browser, site.address, **PHONE) as page:
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def drop(page, content, name):
    carried = page.evaluate_handle(FILES, [list(content), name])
    page.dispatch_event("header", "drop", {"dataTransfer": carried})


def expect_summary(page, summary):
    expect(page.locator(".sentence")).to_have_text(str(summary).split("\n"))


def summarizing(page, text):
    page.goto("/")
    page.locator("#article").fill(text)
    page.locator(".sentence").first.wait_for()


def writing(page, topics):
    page.goto("/#write")
    page.locator("#topic").fill(topics)
    button(page, "Write").click()


def rating(page, name):
    page.goto("/#rate")
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("#rate-status")).to_contain_text("Text")


def test_typed_text_is_kept_and_never_ignored(page, summarizer):
    summarizing(page, ARTICLE)
    page.reload()
    article = page.locator("#article")
    expect(article).to_have_value(ARTICLE)
    page.locator(".sentence").first.click()
    paste(page, SECOND)  # over the summary, and not into the editor
    expect_summary(page, SECOND)
    button(page, "Undo").click()
    expect(article).to_have_value(ARTICLE)

    article.press("Control+a")
    paste(page, SECOND)
    page.locator("#summary").hover()
    page.keyboard.type(" It is slow.")
    typed = f"{SECOND} It is slow."
    expect_summary(page, summarizer.summarize(typed))
    for content, problem in [
        (b"", "a.txt is empty; give it an article."),
        (bytes(range(256)), "a.txt is not readable text; save it as UTF-8."),
    ]:
        drop(page, content, "a.txt")
        expect(page.locator("#file-problem")).to_have_text(problem)
        expect(article).to_have_value(typed)
    drop(page, "José’s café is open.".encode("utf-16"), "a.txt")
    expect_summary(page, "José’s café is open.")
    drop(page, b"Price: \xa35.", "a.txt")
    expect(page.locator("#file-status")).to_contain_text("look wrong, save it as UTF-8.")
    button(page, "Close").click()
    expect(article).to_have_value(typed)


def test_a_pdf_shows_its_pages_and_outlasts_a_reload(page, summarizer, tmp_path):
    paragraphs = [f"<p>{text}</p>" for text in ARTICLE.split("\n\n")]
    page.set_content('<h1 style="break-after: page">A report</h1>' + "".join(paragraphs))
    page.pdf(path=(path := tmp_path / "report.pdf"))
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        button(page, "Open a file").click()
    chooser.value.set_files(path)
    expect_summary(page, summary := summarizer.summarize(path))
    page.reload()
    expect_summary(page, summary)
    expect(page.locator("#reader .page")).to_have_text(["Page 1", "Page 2"])
    expect(page.locator(".sentence").first).to_have_attribute("data-page", "p.\u00a02")
    expect(page.locator("#reader .kept").first).to_contain_text(summary.phrases[0].text[1:])


def test_the_last_length_wins_and_a_stale_summary_is_marked(page, summarizer):
    summarizing(page, ARTICLE)
    held, slider = [], page.get_by_role("slider", name="Length")
    page.route("**/api/summarize", lambda route: held.append(route), times=1)
    slider.press("End")
    expect(page.locator("#summary-stale")).to_be_visible()
    slider.press("Home")
    slider.press("ArrowRight")
    expect_summary(page, summary := summarizer.summarize(ARTICLE, words=30))
    held[0].fulfill(json={"summary": "Too late.", "phrases": [], "notes": []})
    expect(page.locator("#summary-stale")).to_be_hidden()
    words = len(re.findall(r"\S*\w\S*", summary.text))
    expect(page.locator("#summary-size")).to_contain_text(f"{words} words")

    page.route("**/api/summarize", lambda route: route.abort(), times=1)
    slider.press("ArrowRight")
    expect(page.locator("#summary-problem")).to_contain_text("The server does not answer")
    expect(page.locator("#summary-stale")).to_be_visible()
    expect_summary(page, summary)
    button(page, "Try again").click()
    expect_summary(page, summarizer.summarize(ARTICLE, words=40))


def test_copies_are_clean_text(page, summarizer):
    summarizing(page, ARTICLE)
    summary = summarizer.summarize(ARTICLE).text
    button(page, "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate(CLIPBOARD) == [["text/plain"], summary]
    page.locator(".sentence").first.select_text()
    page.keyboard.press("Control+c")
    assert page.evaluate(CLIPBOARD) == [["text/plain"], summary.split("\n")[0]]

    writing(page, "dog")
    page.locator(".word").first.wait_for()
    essay = page.locator("article .result")
    essay.select_text()
    page.keyboard.press("Control+c")
    assert page.evaluate(CLIPBOARD) == [["text/plain"], essay.text_content()]
    page.evaluate("navigator.clipboard.writeText('other')")
    page.locator("article .copy").click()
    expect(page.locator("article .copy")).to_have_text("Copied")
    assert page.evaluate(CLIPBOARD) == [["text/plain"], essay.text_content()]


def test_a_sentence_lights_its_source_from_the_keyboard_and_stays_lit(page, summarizer):
    article = f"😀 <script>alert(1)</script>\n\n{ARTICLE}"
    summary = summarizer.summarize(article)
    summarizing(page, article)
    page.locator(".sentence").first.focus()
    for line in range(summary.text.count("\n") + 1):
        if line:
            page.keyboard.press("Tab")
        own = [p for p in summary.phrases if summary.text.count("\n", 0, p.span[0]) == line]
        lit = "".join(page.locator("#document .kept.lit").all_text_contents())
        assert all(article[slice(*phrase.source)] in lit for phrase in own if phrase.source)
    place = page.locator("#document").evaluate("part => part.scrollTop")
    page.locator(".sentence").first.hover()
    page.mouse.move(200, 300, steps=5)
    assert "".join(page.locator("#document .kept.lit").all_text_contents()) == lit
    assert page.locator("#document").evaluate("part => part.scrollTop") == place
    assert page.locator("main script").count() == 0
    boxes = "part => [part.getBoundingClientRect().toJSON(), part.scrollHeight]"
    marks, editor = (page.locator(part).evaluate(boxes) for part in ("#backdrop", "#article"))
    assert marks == editor  # so each mark lies behind its own words


def test_cuts_generated_words_and_joins_are_marked(page):
    phrases = [
        {"span": [0, 3], "source": [7, 10], "sentence": [0, 28], "splice": False},
        {"span": [4, 12], "source": [20, 28], "sentence": [0, 28], "splice": False},
        {"span": [13, 17], "source": None, "splice": False},
        {"span": [18, 25], "source": [36, 43], "splice": True},
    ]
    answer = {"summary": "Ann sold it.\nThen a drum.", "phrases": phrases, "notes": []}
    page.route("**/api/summarize", lambda route: route.fulfill(json=answer))
    summarizing(page, "Later, Ann (a cook) sold it. Bo had a drum.")
    expect(page.locator("#document .cut")).to_have_text(["Later,", "(a cook)"])
    expect(page.locator("#document .kept")).to_have_text(["Ann", "sold it.", "a drum."])
    expect(page.locator("#summary .generated")).to_have_text("Then")
    expect(page.locator("#summary .splice")).to_have_text("a drum.")


def test_on_a_phone_a_tap_shows_a_source_and_a_topic(phone):
    summarizing(phone, ARTICLE)
    phone.get_by_role("slider").press("End")
    phone.locator(".sentence").nth(7).wait_for()
    expect(phone.locator("#document .kept").last).not_to_be_in_viewport()
    phone.locator(".sentence").last.tap()
    expect(phone.locator("#document .lit").first).to_be_in_viewport()
    expect(phone.locator(".sentence").last).to_be_in_viewport()
    writing(phone, "dog, beach")
    phone.locator(".word", has_text="beach").tap()
    expect(phone.locator(".node.lit")).to_have_text("beach")


def test_topics_are_chips_and_ties_are_true_from_the_keyboard(page):
    page.goto("/#write")
    button(page, "Write").click()
    expect(page.locator("#write-problem")).to_have_text("Type a topic first.")
    page.locator("#topic").press_sequentially("ice cream\n1,000 cats, <b>x</b>,ICE CREAM,y,")
    button(page, "Remove y").click()
    topics = ["ice cream", "1,000 cats", "<b>x</b>"]
    expect(page.locator(".chip")).to_have_text(topics)
    page.keyboard.press("Enter")
    expect(page.locator(".node")).to_have_text([*topics, "tide", "moon"])
    expect(page.locator(".node.unused")).to_have_text("moon")
    page.locator("article .copy").press("Tab")
    for name in [*topics, "tide"]:
        expect(page.locator(".lit")).to_have_text([name, name])
        expect(page.locator(".tie")).to_have_count(1)
        page.keyboard.press("ArrowRight")
    expect(page.locator(".attention")).to_have_count(0)


def test_a_topic_word_leads_to_its_own_node_and_attention_stands_apart(page, writer):
    page.goto("/#write")
    page.locator("#essay-model").select_option("writer")
    page.get_by_label("Seed").fill("1")
    writing(page, "dog, beach, storm")
    essay, ties = writer.write("dog, beach, storm", seed=1), page.locator("article > .figure")
    expect(ties.locator(".result")).to_have_text(essay.text)
    words = ties.locator(".word.topic").all()
    assert len(words) >= 3
    for word in words:
        word.hover()
        assert word.text_content().lower().startswith(ties.locator(".node.lit").text_content())
    page.get_by_text("Attention", exact=False).first.click()
    nodes = page.locator(".attention .node")
    expect(nodes).to_have_text([node.name for node in essay.nodes])
    shades = nodes.evaluate_all("all => all.map(node => getComputedStyle(node).backgroundColor)")
    assert len(set(shades)) > 3
    name = essay.words[0].attended
    nodes.get_by_text(name, exact=True).focus()
    looked = [word.text for word in essay.words if word.attended == name]
    expect(page.locator(".attention .word.lit")).to_have_text(looked)


def test_each_essay_is_new_unless_its_seed_is_typed_and_all_outlast_a_reload(page):
    writing(page, "dog")
    essays = page.locator("article:has(.word) .result")
    expect(essays).to_have_count(1)
    seed = re.search(r"seed (\d+)", page.locator("article").text_content())[1]
    button(page, "Write").click()
    expect(essays).to_have_count(2)
    page.get_by_label("Seed").fill(seed)
    button(page, "Write").click()
    expect(essays).to_have_count(3)
    again, second, first = essays.all_text_contents()
    assert again == first != second
    page.reload()
    expect(essays).to_have_text([again, second, first])
    expect(page.locator(".chip")).to_have_text("dog")


def test_text_streams_until_it_is_stopped_or_replaced(page, site):
    writing(page, "endless")
    latest, marks = page.locator("article .result").first, page.locator("article .stale-mark")
    expect(latest).to_contain_text("on on on")
    button(page, "Stop").click()
    expect(marks).to_have_text(["Stopped"])
    wait_until(lambda: site.scribe.under_way == 0)
    button(page, "Write").click()
    expect(marks).to_have_count(2)
    button(page, "Remove endless").click()
    expect(marks.first).to_have_text("Other settings")
    page.keyboard.type("dog\n\n")
    expect(latest).to_contain_text("dog met the tide")
    expect(marks).to_have_text(["", *["Stopped · Other settings"] * 2])
    wait_until(lambda: site.scribe.under_way == 0)


def test_a_slow_download_is_shown_blocks_nothing_and_survives_a_cut(
    browser, writer, tmp_path, monkeypatch
):
    folder = tiny_backbone(tmp_path / "llama")
    size = f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.1f} MB"
    workers = {
        "essayist": EssayWorker(prosefold.load("essayist", backbone="tiny/llama")),
        "adapted": EssayWorker(Unopened(lambda: writer, lambda: Source("tiny/other"))),
        "lead-3": SummaryWorker(lambda: prosefold.load("lead-3")),
    }
    with (
        stand_in_hub({"llama": folder, "other": folder}, tmp_path / "hub", monkeypatch) as hub,
        serving(create_app(workers)) as address,
        visiting(browser, address) as page,
    ):
        hub.flowing.clear()
        writing(page, "dog")
        status, problem = page.locator("#write-status"), page.locator("#write-problem")
        expect(status).to_have_text(f"Downloading tiny/llama: {size}, needed only once.")
        expect(page.locator("#write-done")).to_have_text(re.compile(r"0\.\d MB so far"))
        assert 0.3 < page.locator("#progress").evaluate("bar => bar.value") < 0.7
        answer = page.request.post("/api/summarize", data={"text": SECOND})
        assert answer.json()["summary"] == SECOND

        hub.is_down = True
        hub.flowing.set()
        expect(problem).to_contain_text("tiny/llama cannot be downloaded")
        assert not re.search("Error|--", problem.text_content())
        hub.is_down = False
        page.locator("#essay-words").select_option("60")
        button(page, "Write").click()
        expect(page.locator(".node.topic")).to_have_text("dog")

        hub.flowing.clear()
        page.locator("#essay-model").select_option("adapted")
        button(page, "Write").click()
        expect(status).to_contain_text(f"Downloading tiny/other: {size}")
        button(page, "Stop").click()
        expect(status).to_be_hidden()
        hub.flowing.set()
        button(page, "Write").click()
        expect(page.locator("article").first).to_contain_text("adapted")


def test_rating_is_blind_shows_texts_as_they_are_and_can_be_corrected(page):
    rating(page, "Ann")
    status, texts = page.locator("#rate-status"), []
    for number in range(1, 7):
        expect(status).to_have_text(f"Text {number} of 6")
        expect(button(page, "Ratings (CSV)")).to_be_hidden()
        texts.append(page.locator("#rated-text").text_content())
        nearest = page.locator("#nearest li").all_text_contents()
        assert nearest and texts[-1] not in nearest
        page.locator("#rated-text").click()
        page.keyboard.type("1234\n")
    assert AS_TYPED in texts
    expect(status).to_have_text("All 6 are rated")
    button(page, "Previous").click()
    expect(page.locator("#rate-hint")).to_have_text("Saved as 1, 2, 3, 4.")
    page.keyboard.type("5\n")
    with page.expect_download() as download:
        button(page, "Ratings (CSV)").click()
    table = download.value.path().read_text("utf-8")
    assert (table.count(",1,2,3,4,"), table.count(",5,2,3,4,")) == (5, 1) and ",'=SUM(A1)," in table


def test_ratings_go_under_the_name_shown_and_two_tabs_do_not_overwrite(page, site):
    other = page.context.new_page()
    rating(page, "Bo")
    rating(other, "bo")
    page.keyboard.type("1111\n")
    expect(page.locator("#rate-status")).to_have_text("Text 2 of 6")
    other.keyboard.type("2222\n")
    expect(other.locator("#rate-problem")).to_contain_text("in another tab")
    expect(other.locator("#rate-hint")).to_have_text("Saved as 1, 1, 1, 1.")

    button(page, "Change").click()
    page.keyboard.type("Cy")
    expect(button(page, "Save")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator("#rater-name")).to_have_text("Cy")
    page.keyboard.type("3333\n")
    expect(page.locator("#rate-status")).to_have_text("Text 2 of 6")
    rows = [(row["rater"], row["fluency"]) for row in site.ratings.rows() if row["rater"] != "Ann"]
    assert rows == [("Bo", 1), ("Cy", 3)]


def test_rating_on_a_phone_keeps_what_matters_on_screen_and_asks_for_a_token(browser, tmp_path):
    samples = [
        Sample(id=n, source=f"{n}. {ARTICLE}", reference="", outputs={"a": ARTICLE}, nearest=[])
        for n in range(2)
    ]
    ratings = Ratings(SimpleNamespace(task="summary", samples=samples), tmp_path / "ratings.jsonl")
    with (
        serving(create_app({}, ratings, token="the-right-token")) as address,
        visiting(browser, address, **PHONE) as phone,
    ):
        phone.goto("/#rate")
        phone.get_by_label("Token").fill("wrong")
        button(phone, "Continue").tap()
        expect(phone.locator("#token-problem")).to_have_text("That is not this server's token.")
        phone.get_by_label("Token").fill("the-right-token")
        button(phone, "Continue").tap()
        button(phone, "Start").tap()
        expect(phone.locator("#rater-problem")).to_have_text("Type your name first.")
        rating(phone, "Di")
        source = phone.locator("#rated-source")
        assert source.evaluate("part => (part.scrollTop = 200, part.scrollTop)") == 200
        button(phone, "Save").tap()
        expect(phone.locator("#rate-problem")).to_have_text("Choose a score for readability.")
        expect(phone.locator("#rate-problem")).to_be_in_viewport()
        phone.get_by_label("4", exact=True).tap()
        expect(source).not_to_be_in_viewport()
        button(phone, "Save").tap()
        expect(phone.locator("#rate-status")).to_have_text("Text 2 of 2")
        expect(source).to_be_in_viewport(ratio=0.99)
        assert source.evaluate("part => part.scrollTop") == 0

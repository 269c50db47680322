"""The site's interactive features in headless Chromium, on a book of one chapter."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from smallval.publishing import site, sources

CHAPTER = "notebooks/01_example.html"
GET_COLOUR = "element => getComputedStyle(element).color"


@pytest.fixture(scope="module")
def site_directory(small_book, tmp_path_factory):
    notebooks = {chapter.name: chapter.read_executed() for chapter in sources.list_chapters()}
    output = site.check_site_output(tmp_path_factory.mktemp("site") / "html")
    return site.build_site(notebooks, output).parent


@pytest.fixture
def chapter_url(site_directory):
    return (site_directory / CHAPTER).as_uri()


@pytest.fixture(scope="module")
def server_url(site_directory):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site_directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def read_points(page):
    points = page.locator(".explorer .role-mark.mark-symbol > path")
    points.first.wait_for()
    return points.evaluate_all("points => points.map(point => point.ariaLabel)")


def read_axes(page):
    labels = page.locator(".explorer .role-axis text")
    return labels.evaluate_all(
        "texts => texts.map(t => [t.textContent, t.getAttribute('transform')])"
    )


def search_site(page, query):
    page.locator("input[name=q]:visible").first.fill(query)
    page.keyboard.press("Enter")
    expect(page.locator("#search-results")).to_contain_text("Search Results")


def test_explorer_controls_change_the_points_but_not_the_axes(chapter_url, open_page):
    with open_page(chapter_url) as page:
        initial_points = read_points(page)
        initial_axes = read_axes(page)
        assert {"Test set size", "Accuracy"} <= {text for text, _ in initial_axes}

        page.get_by_role("slider", name="True accuracy").press("End")
        expect(page.locator(".explorer output")).to_have_text("0.9")
        first_draw = read_points(page)
        page.get_by_role("button", name="Draw again").click()
        assert initial_points != first_draw != read_points(page)
        assert read_axes(page) == initial_axes


def test_explorer_controls_and_chart_agree_after_back(chapter_url, open_page):
    with open_page(chapter_url) as page:
        initial_points = read_points(page)
        page.get_by_role("slider").press("End")
        expected_points = read_points(page)
        page.get_by_role("link", name="data leakage").click()
        page.wait_for_url("**/glossary.html#term-data-leakage")
        page.go_back()
        expect(page.get_by_role("slider")).to_have_value("2")
        expect(page.locator(".explorer output")).to_have_text("0.9")
        assert read_points(page) == expected_points != initial_points


def test_explorer_has_tooltips_and_is_legible_on_a_phone_in_dark_mode(chapter_url, open_page):
    with open_page(chapter_url, scheme="dark") as page:
        page.locator(".explorer .role-mark.mark-symbol > path").last.hover()
        expect(page.locator("#vg-tooltip-element")).to_contain_text("Second")
        chart = page.locator(".explorer svg")
        assert 300 < float(chart.get_attribute("width")) < 390
        fill = chart.locator("text").first.evaluate("text => getComputedStyle(text).fill")
        assert fill == page.locator("body").evaluate(GET_COLOUR)


def test_explorer_script_is_stored_once_and_loaded_only_where_needed(site_directory):
    pages = [
        path.name for path in site_directory.rglob("*.html") if "explorer.js" in path.read_text()
    ]
    assert pages == ["01_example.html"]
    assert (site_directory / CHAPTER).stat().st_size < 100_000


def test_quiz_reveals_only_the_chosen_answer(chapter_url, open_page):
    with open_page(chapter_url, scheme="dark") as page:
        quiz = page.locator(".quiz")
        assert quiz.evaluate(GET_COLOUR) == page.locator("body").evaluate(GET_COLOUR)
        assert quiz.locator(".explanation:visible").count() == 0
        for verdict in ("Wrong", "Right"):
            quiz.locator(f".{verdict.lower()} summary").first.click()
            assert quiz.locator(".explanation:visible").inner_text().startswith(f"{verdict}. ")


def test_solution_is_folded_until_clicked(chapter_url, open_page):
    with open_page(chapter_url) as page:
        solution = page.locator("div.solution")
        folded_height = solution.bounding_box()["height"]
        solution.locator(".admonition-title").first.click()
        page.wait_for_function(
            f"document.querySelector('div.solution').offsetHeight > 2 * {folded_height}"
        )
        assert "Correct." in solution.inner_text()


def test_figure_enlarges_on_tap(chapter_url, open_page):
    with open_page(chapter_url) as page:
        figure = page.locator("article figure img")
        figure.click()
        enlarged = page.locator("dialog.enlarged-figure img")
        assert enlarged.bounding_box()["width"] > 2 * figure.bounding_box()["width"]
        page.get_by_role("button", name="Close").click()
        expect(enlarged).to_be_hidden()


@pytest.mark.parametrize("sidebar", ["primary", "secondary"])
def test_close_button_closes_drawer(chapter_url, open_page, sidebar):
    with open_page(chapter_url) as page:
        page.locator(f".{sidebar}-toggle:visible").click()
        drawer = page.locator(f"#pst-{sidebar}-sidebar-modal")
        drawer.get_by_role("button", name="Close").click()
        expect(drawer).to_be_hidden()


def test_contents_drawer_closes_after_following_a_link(chapter_url, open_page):
    with open_page(chapter_url) as page:
        page.locator(".secondary-toggle:visible").click()
        drawer = page.locator("#pst-secondary-sidebar-modal")
        drawer.get_by_role("link", name="Quiz").click()
        expect(drawer).to_be_hidden()
        expect(page.locator("#quiz > h2")).to_be_in_viewport()


def test_search_result_opens_at_the_highlighted_passage(site_directory, open_page):
    with open_page((site_directory / "search.html").as_uri()) as page:
        search_site(page, "validation methods")
        page.locator("ul.search a[href*='01_example']").first.click()
        expect(page.locator("article .highlighted", has_text="validation")).to_be_in_viewport()
        assert page.evaluate("scrollY") > 800


def test_search_skips_folded_code(server_url, open_page):
    with open_page(f"{server_url}/search.html") as page:
        search_site(page, "lineplot")  # Only in folded code.
        assert page.locator("ul.search li").count() == 0
        search_site(page, "true_accuracy")  # In visible code, shortly before the folded imports.
        expect(page.locator("ul.search .context")).to_contain_text("The experiment")


def test_dark_mode_prints_dark_text(chapter_url, open_page):
    with open_page(chapter_url, scheme="dark") as page:
        paragraph = page.locator("article p").first
        screen_colour = paragraph.evaluate(GET_COLOUR)
        page.emulate_media(media="print")
        expect(page.locator("html")).to_have_attribute("data-theme", "light")
        channels = paragraph.evaluate(GET_COLOUR).strip("rgb()").split(",")
        assert max(map(int, channels)) < 80
        page.emulate_media(media="screen")
        expect(paragraph).to_have_css("color", screen_colour)


def test_wide_table_is_stacked_only_on_a_phone(site_directory, open_page):
    with open_page((site_directory / "book/intro.html").as_uri()) as page:
        verdict = page.locator("td").last
        expect(verdict).to_be_in_viewport(ratio=1)
        assert verdict.inner_text().split() == ["Verdict", "reproduced"]
        page.set_viewport_size({"width": 1600, "height": 800})
        expect(page.locator("thead")).to_be_visible()
        assert verdict.inner_text() == "reproduced"


def test_glossary_links_to_chapters_that_link_to_or_mention_a_term(site_directory, open_page):
    with open_page((site_directory / "book/glossary.html").as_uri()) as page:
        expect(page.locator(".chapter-links")).to_have_text(["See chapter 1."] * 2)
        page.locator(".chapter-links a").first.click()
        page.wait_for_url(f"**/{CHAPTER}")
        assert "(Larracy et al., 2021)" in page.inner_text("article")
        assert "Running this notebook" not in page.inner_text("article")
        assert "smallval lab in a clone" in page.inner_text("article")

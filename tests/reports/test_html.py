"""The HTML report, in a real Chromium."""

import shlex
import shutil

import pytest
from support.reported import (
    FAITHFULNESS,
    HOSTILE,
    RECALL,
    accept,
    accept_hostile,
    case,
    invented,
    missed,
    trace,
)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

# The least contrast between any text and the background behind it, as WCAG measures it.
LEAST_CONTRAST = """() => {
  const pen = document.createElement("canvas").getContext("2d", {willReadFrequently: true});
  const luminance = (colour) => {
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => c / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const ratios = [...document.body.querySelectorAll("*")]
    .filter((node) => node.offsetWidth && [...node.childNodes].some((n) => n.data?.trim()))
    .map((node) => luminance(getComputedStyle(node).color) / luminance(behind(node)));
  return [Math.min(...ratios.map((r) => Math.max(r, 1 / r))), luminance(behind(document.body))];
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def report(browser, project):
    """A function that runs the gate and opens its report, which must load nothing and not fail."""
    context, unexpected = browser.new_context(offline=True), []

    def open_report(*args):
        path = project.path / "report.html"
        project.pytest("--rag-gate", f"--rag-html={path}", *args)
        page = context.new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: unexpected.append(what))
        page.on("request", lambda r: r.url == path.as_uri() or unexpected.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_report
    context.close()
    assert unexpected == []


@pytest.fixture
def red(project):
    """c2 has lost its evidence, and c3 is synthetic."""
    cases = [case(0), case(1, query="办公室１几点开门？"), case(2), case(3, tags=["synthetic"])]
    accept(project, RECALL, {"metric": "answer_match"}, cases=cases)
    project.traces([trace(0), trace(1), missed(2), trace(3)])


def text(locator):
    return " ".join(locator.inner_text().split())


def listed(page):
    return page.locator(".case > summary > b").all_inner_texts()


def opened(page, case_id):
    row = page.locator(".case").nth(listed(page).index(case_id))
    row.locator("summary").click()
    row.locator(".trace").wait_for()
    return row


def test_the_overview_has_gates_bars_tags_causes_and_the_trend(project, red, report):
    project.gate("--rag-tag=odd")  # another subset, which is no point of the trend
    page = report()

    assert page.title() == "RAG gate: failed"
    gate = page.locator(".gates tbody").first
    assert text(gate).startswith("recall@2 failed 1.000 0.750 -0.250 -0.957 to +0.623 0/1 min 0.1,")
    assert "max_drop is 0.05" in text(gate)
    axis, now = (gate.locator(part).bounding_box() for part in (".bar", ".now"))
    assert now["width"] / axis["width"] == pytest.approx(0.75, abs=0.01)
    ticks = [tick.bounding_box()["x"] for tick in gate.locator(".limit, .before").all()]
    shares = [(x - axis["x"]) / axis["width"] for x in ticks]
    assert shares == pytest.approx([0.1, 0.95, 1], abs=0.01)
    assert [text(row) for row in page.locator(".tags tbody tr").all()] == [
        "real cases 3 0.667 -0.333 1.000",
        "synthetic cases 1 1.000 1.000",
        "even 2 0.500 -0.500 1.000",
        "odd 1 1.000 1.000",
    ]
    assert text(page.locator(".causes")) == "Causes ok 3 retrieval_miss 1"
    earlier, latest = page.locator(".trends svg").first.locator("circle").all()
    assert earlier.bounding_box()["y"] < latest.bounding_box()["y"]


def test_a_case_opens_to_both_sides_the_evidence_and_the_claims(project, judges, report):
    accept(project, RECALL, FAITHFULNESS, count=2, **judges)
    project.gate("--rag-judge=b")
    project.traces([trace(0), invented(1)])
    page = report()
    row = opened(page, "c1")

    before, now = row.locator(".side").all()
    assert before.bounding_box()["y"] == now.bounding_box()["y"]
    assert ("free canteen" in text(before), "free canteen" in text(now)) == (False, True)
    assert "faithfulness 1.000 0.500" in text(row.locator(".scores"))
    other, evidence = row.locator(".passage").all()
    assert text(other) == "1. lunch Lunch is served downstairs."
    assert text(evidence).startswith("2. hours-1 evidence")
    assert evidence.locator("mark").inner_text() == "Office 1 opens at nine"
    claims = [evidence.locator(f".claim.{verdict}") for verdict in ("supported", "unsupported")]
    assert "It has a free canteen." in text(claims[1])
    assert len({c.evaluate("c => getComputedStyle(c).backgroundColor") for c in claims}) == 2
    about = text(page.locator(".about"))
    assert "judge a (vllm: real/model-a)" in about
    assert "calibration" in about
    # The run that another judge scored is a point for recall, and none for faithfulness.
    assert [svg.locator("circle").count() for svg in page.locator(".trends svg").all()] == [3, 2]


def test_cases_are_searched_and_filtered(red, report):
    page = report()
    assert listed(page) == ["c2", "c0", "c1", "c3"]
    for query, found in {"办公室1": ["c1"], "OFFICE even": ["c2", "c0"], "zebra": []}.items():
        page.get_by_role("searchbox").fill(query)
        assert listed(page) == found
    page.get_by_role("button", name="odd").click()
    assert (listed(page), text(page.get_by_role("status"))) == (["c1"], "1 of 4")
    page.get_by_label("Tag", exact=True).select_option("")
    for kind, found in {"worse": ["c2"], "synthetic": ["c3"], "real": ["c2", "c0", "c1"]}.items():
        page.get_by_label("Show").select_option(kind)
        assert listed(page) == found


def test_the_keyboard_is_enough(red, report):
    page = report()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return text(page.locator(":focus"))

    assert press(*["Tab"] * 5) == "retrieval_miss 1"
    assert press("Enter").startswith("c2")
    assert listed(page) == ["c2"]
    press("/", "Tab", "Tab", "Home")
    assert press("/", *"even", "Enter", "ArrowDown").startswith("c0")
    press("ArrowUp", "Enter")
    page.locator(".trace").wait_for()
    assert "(not retrieved)" in text(page.locator(".case[open]"))


def test_it_is_readable_in_light_and_dark_and_on_a_phone(project, judges, report):
    accept(project, RECALL, FAITHFULNESS, **judges)
    project.traces([missed(0), invented(1), missed(2), trace(3)])
    page = report()
    opened(page, "c1")
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        contrast, brightness = page.evaluate(LEAST_CONTRAST)
        assert contrast >= 4.5
        assert (brightness > 0.5) == (scheme == "light")
    page.get_by_role("button", name="Light / dark").click()
    assert page.evaluate(LEAST_CONTRAST)[1] > 0.5
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_users_text_stays_text(project, report):
    case_id = accept_hostile(project)
    page = report()
    row = opened(page, case_id)
    assert row.locator(".side p").last.text_content() == HOSTILE
    assert page.locator("img, main a, .tags b, .trace i").count() == 0
    assert page.locator("script").count() == 2
    page.get_by_role("button", name="##[error]<b>").click()
    assert listed(page) == [case_id]


def test_several_configs_have_a_list_each(project, red, report):
    config = (project.path / "thresholds.yaml").read_text()
    project.write("other.yaml", config.replace("traces.jsonl", "none.jsonl"))
    project.jsonl("none.jsonl", [{"id": "c0", "error": "timed out"}])
    page = report("--rag-config=thresholds.yaml", "--rag-config=other.yaml")

    first, second = page.locator("article").all()
    assert "other.yaml: failed" in text(page.locator("nav"))
    second.get_by_role("searchbox").fill("timed out")
    assert (listed(first), listed(second)) == (["c2", "c0", "c1", "c3"], ["c0"])
    assert "timed out" in text(opened(second, "c0").locator(".trace"))


def test_a_run_that_measured_nothing_says_so(project, red, report):
    page = report("-k", "nothing")
    assert "No gate was measured" in text(page.locator(".lead"))
    assert text(page.get_by_role("status")) == "0 of 0"


def test_ten_thousand_cases_are_drawn_a_page_at_a_time(project, report):
    project.cases(map(case, range(10_000)))
    project.traces(missed(n) if n == 9_876 else trace(n) for n in range(10_000))
    project.config({"metric": "recall@2", "min": 1}, keep_runs=0)
    page = report()

    assert (len(listed(page)), listed(page)[0]) == (50, "c9876")
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 100
    page.get_by_role("searchbox").fill("office 9999")
    assert text(page.get_by_role("status")) == "1 of 10,000"
    assert opened(page, "c9999").locator("mark").inner_text() == "Office 9999 opens at nine"


def test_a_red_gate_gives_the_next_step_and_a_small_run_is_not_cut(red, report):
    page = report()
    failed, passed = page.locator(".gates tbody").all()
    assert "Next: rageval explain c2" in text(failed)
    assert "rageval explain" not in text(passed)
    opened(page, "c3")
    assert page.locator(".cut").count() == 0


def test_one_cases_latency_never_counts_as_worse(project, report):
    project.cases(map(case, range(2)))
    project.config({"metric": "latency_p95", "max": 9})
    for seconds, options in ((1, ["--rag-update-baseline"]), (2, [])):
        project.traces(trace(n, timings={"total": seconds}) for n in range(2))
        page = report(*options)
    page.get_by_label("Show").select_option("worse")
    assert listed(page) == []


def test_a_large_run_stays_under_20_mb_and_says_what_was_cut(project, report):
    def long(n, make=trace):
        row = make(n)
        return row | {"contexts": [*row["contexts"], {"id": "log", "text": f"{n} <é> " * 8_000}]}

    project.cases(map(case, range(300)))
    project.traces([*map(trace, range(299)), missed(299)])
    project.config(RECALL | {"max_drop": 0})
    assert project.gate("--rag-update-baseline").status == 0
    project.traces(long(n, missed if n == 298 else trace) for n in range(300))
    page = report()

    assert (project.path / "report.html").stat().st_size < 20e6
    assert "without the passages' text" in text(page.locator(".cases > .cut"))
    for changed in ("c298", "c299"):
        page.get_by_role("searchbox").fill(f"office {changed[1:]}")
        assert f"{changed[1:]} <é>" in text(opened(page, changed).locator(".passage").last)
    page.get_by_role("searchbox").fill("office 297")
    row = opened(page, "c297")
    assert [text(p) for p in row.locator(".passage").all()][1:] == [
        "2. hours-297 evidence",
        "3. log",
    ]
    explained = project.cli(*shlex.split(row.locator(".cut code").inner_text())[1:])
    assert "297 <é>" in explained.output


def test_with_no_room_for_every_case_the_failing_ones_are_still_listed(
    project, report, monkeypatch
):
    monkeypatch.setattr("pytest_rageval.reports.html.CASES_BYTES", 8_000)
    project.cases(map(case, range(100)))
    project.traces(missed(n) if n == 99 else trace(n) for n in range(100))
    project.config({"metric": "recall@2", "min": 1}, keep_runs=0)
    page = report()

    said = text(page.locator(".cases > .cut"))
    assert f"{100 - len(listed(page))} cases not at all" in said
    assert "raise `keep_runs`" in said
    assert "Lunch is served" in text(opened(page, "c99").locator(".passage"))
    line = text(opened(page, listed(page)[-1]).locator(".trace"))
    assert "shown without the response" in line
    assert "recall@2 - 1.000" in line


def test_the_target_branchs_version_of_a_removed_case_is_shown(project, report):
    accept(project)
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "first"]):
        project.git(*command)
    project.cases(map(case, range(1, 4)))
    project.traces([missed(0), *map(trace, range(1, 4))])
    page = report("--rag-baseline=git:main")

    assert listed(page) == ["c0@git:main", "c1", "c2", "c3"]
    row = opened(page, "c0@git:main")
    assert "target branch's version" in text(row)
    assert "recall@2 1.000 0.000" in text(row.locator(".scores"))
    assert "hours-0" in text(row.locator(".side").first)


def test_a_marker_links_to_its_passage_and_steps_show_their_finds(project, report):
    passages = [{"id": "<b>a</b>", "text": "Lunch is free."}, {"id": "b", "text": "It is 15 days."}]
    steps = [{"tool": "search", "query": "<i>leave</i>", "contexts": passages}, {"tool": "clock"}]
    answer = "😀 Leave is 15 days [2]. Ask HR [7]."
    project.cases([{"id": "c", "query": "Leave?", "expected_evidence_ids": ["b"]}])
    project.traces([{"id": "c", "answer": answer, "steps": steps}])
    project.config({"metric": "recall"})

    row = opened(report(), "c")
    row.get_by_role("link", name="[2]").click()

    assert text(row.locator(".side > p").last) == answer
    assert text(row.locator(".passage.cited:focus")).startswith("2. b")
    assert text(row.locator("s.citation")) == "[7]"
    shown = [text(step) for step in row.locator(".steps li").all()]
    assert shown == ["search <i>leave</i> found <b>a</b>, bevidence", "clock"]

"""Drives every view of a trace's report in headless Chromium. Each test also fails on a console error or a request."""

import itertools
import re
import shlex

import diderot as dd
import numpy as np
import pytest
import trace_samples as ts
from harness import ROOT
from report_browser import Report, chromium
from test_trace_figures import joined, sample_chunks

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized]

MEMORY_VIEWS = ["Execution", "Log", "Dependencies", "Redundancy", "Locality", "Cache misses"]
VIEWS = ["Findings", "Comparison", "Source", "Strands", "Timeline", "Parallelism", *MEMORY_VIEWS]
BLURS = {"breadth": ("288", "610"), "depth": ("768", "8"), "sliding": ("288", "117")}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def show(browser, diderot):
    """Opens the report on traces, each given as its bytes or its file's name."""
    reports = []

    def open_report(*traces, wrap=None, **options):
        names = [trace if isinstance(trace, str) else f"{n}.trace" for n, trace in enumerate(traces)]
        for name, trace in zip(names, traces, strict=True):
            if name is not trace:
                (diderot.folder / name).write_bytes(trace)
        path = diderot.folder / "report.html"
        if wrap:
            path.write_text(wrap(*(diderot.folder / name for name in names)), encoding="utf-8")
        else:
            diderot.command("trace", *names, "-o", path)
        reports.append(Report(browser, path, **options))
        return reports[-1]

    yield open_report
    for report in reports:
        report.context.close()
        assert report.faults == []


def blur(schedule):
    return ts.halide_trace(ts.blur(schedule))


def box(xs, ys):
    return set(itertools.product(xs, ys))


# ---- Memory, on the blur ----


def test_execution_shows_the_last_event_of_each_cell(show):
    events = ts.blur("sliding")
    report = show(ts.halide_trace(events)).view("Execution")
    words = {ts.LOAD: "loaded", ts.STORE: "stored", ts.ALLOCATE: "allocated", ts.FREE: "freed"}

    def check(cursor):
        assert report.text(".current").startswith(f"Event {cursor:,} ")
        expected = {}
        for index, (op, name, at) in enumerate(events[: cursor + 1]):
            for cell in [at] if len(at) == 2 else box(range(16), range(16)):
                expected[name, cell] = "lighter" if index == cursor else words[op]
        for name in ("input", "blur_x", "blur_y"):
            shown = report.colours(name)
            assert shown == {cell: expected.get((name, cell), "untouched") for cell in shown}

    for cursor in (900, 300):
        report.control("Current event").fill(str(cursor))
        check(cursor)
    for button, cursor in [("Step forward", 301), ("Step back", 300), ("Last event", len(events) - 1)]:
        report.click(button)
        check(cursor)
    report.click("First event")
    for key in ("ArrowRight", "Shift+ArrowRight", "ArrowLeft"):
        report.page.keyboard.press(key)
    check(100)
    report.choose("Speed", "5,000 events/s")
    report.click("Play")
    report.page.get_by_text(f"Event {len(events) - 1:,}").wait_for()
    report.control("Play").wait_for()
    report.choose("Speed", "4 events/s")
    report.click("Play")
    report.click("Pause")
    assert int(report.control("Current event").input_value()) < 100


def test_grids_zoom_pan_turn_and_hide(show):
    report = show(blur("breadth")).view("Execution")
    assert report.ranges("blur_x") == (range(16), range(-1, 17))
    report.click("Zoom in", "blur_y")
    assert report.ranges("blur_y") == (range(4, 12), range(4, 12))
    report.drag(report.cell("blur_y", 8, 8), report.cell("blur_y", 5, 9))
    assert report.ranges("blur_y") == (range(7, 15), range(3, 11))
    report.click("All", "blur_y")
    assert report.ranges("blur_y") == (range(16), range(16))
    before = report.colours("blur_x")
    report.choose("Across", "y", "blur_x")
    assert report.colours("blur_x") == {(y, x): colour for (x, y), colour in before.items()}
    report.root.get_by_role("checkbox", name="input").click()
    assert report.root.locator(".panel h3").all_inner_texts() == ["blur_x", "blur_y"]


def test_four_axes_slices_and_values(show):
    cells = {(0, 0, 0, 0): 0, (1, 2, 3, 0): 5, (3, 3, 1, 2): 10, (2, 0, 1, 1): 1}
    stores = [(ts.STORE, "f", at, np.array([value], "f4")) for at, value in cells.items()]
    report = show(ts.halide_trace(stores)).view("Execution")
    report.click("Last event")
    report.control("Second grid").click()
    assert report.cells("f", "stored") == {(0, 0), (1, 2), (3, 3)}
    assert report.cells("f", "stored", nth=1) == {(0, 0), (3, 0), (1, 2)}
    report.control("Show values").click()
    assert report.pixels("f")[3, 3] == (255, 255, 255)
    assert report.tooltip(report.cell("f", 1, 2)) == ["f(1, 2, 0…3, 0…2)", "Stored, value 5"]
    report.control("Show values").click()
    report.control("Slice at z").fill("3")
    assert report.cells("f", "stored") == {(1, 2)}
    report.page.mouse.click(*report.cell("f", 1, 2))
    assert report.rows("Events of f(1, 2, 3, 0)") == [["1", "store", "", "5"]]


def test_log_and_slider_move_each_other(show):
    events = ts.blur("depth")
    report = show(ts.halide_trace(events)).view("Log")
    selected = "[role=row][aria-selected=true]"
    report.control("Current event").fill("3000")
    op, name, (x, y) = events[3000]
    assert report.text(selected).startswith(f"3,000 {['load', 'store'][op]} {name} ({x}, {y}) 1")
    report.root.get_by_role("gridcell", name="3,003", exact=True).click()
    assert report.control("Current event").input_value() == "3003"
    report.choose("Operation", "store")
    report.choose("Function", "blur_x")
    assert report.text(".summary") == "768 events"
    report.root.get_by_role("grid").press("End")
    assert "store blur_x (15, 16)" in report.text(selected)
    assert report.root.get_by_role("row").count() < 25
    report.click("Show on the grids")
    assert [row[1] for row in report.rows("Events of blur_x(15, 16)")] == ["store", "load"]


@pytest.mark.parametrize("schedule", BLURS)
def test_dependencies_are_the_stencil(show, schedule):
    report = show(blur(schedule)).view("Dependencies")
    report.page.mouse.click(*report.cell("blur_y", 5, 6))
    assert report.rows("Relatives of blur_y(5, 6)") == [
        ["Ancestors", "input", "2", "9"],
        ["Ancestors", "blur_x", "1", "3"],
    ]
    assert set(report.colours("input")) - report.cells("input", "other") == box((4, 5, 6), (5, 6, 7))
    assert report.cells("blur_y", "picked") == {(5, 6)}
    report.page.mouse.click(*report.cell("input", 7, 8))
    report.page.keyboard.press("ArrowDown")
    assert report.tooltip(report.cell("blur_x", 6, 9)) == ["blur_x(6, 9)", "Descendant, generation 1"]
    assert set(report.colours("blur_y")) - report.cells("blur_y", "other") == box((6, 7, 8), (8, 9, 10))


def test_dependencies_follow_the_latest_store_and_their_own_lane(show):
    two = np.zeros(2, "f4")
    events = [(ts.LOAD, "old", (0, 1, 0, 0), two), (ts.STORE, "f", (0, 1, 0, 0), two)]
    events += [(ts.LOAD, "new", (0, 0)), (ts.STORE, "f", (0, 0))]
    events += [(ts.LOAD, "f", (0, 1, 0, 0), two), (ts.STORE, "g", (0, 1, 0, 0), two)]
    report = show(ts.halide_trace(events)).view("Dependencies")
    for x, source in enumerate(["new", "old"]):
        report.page.mouse.click(*report.cell("g", x, 0))
        assert [row[1:] for row in report.rows(f"Relatives of g({x}, 0)")] == [[source, "2", "1"], ["f", "1", "1"]]
        report.page.mouse.click(*report.cell("old", x, 0))
        assert [row[1] for row in report.rows(f"Relatives of old({x}, 0)")] == ["f", "g"][: x + 1]


@pytest.mark.parametrize("schedule", BLURS)
def test_the_blurs_figures(show, schedule):
    report = show(blur(schedule)).view("Redundancy")
    report.choose("Function", "blur_x")
    assert (report.tiles()["Stores"], report.view("Locality").tiles()["Largest distance"]) == BLURS[schedule]


def test_a_finding_leads_to_redundancy_whose_bars_highlight_cells(show):
    report = show(blur("depth"))
    assert "blur_x is computed 2.7 times" in report.text(".findings")
    report.click("Show evidence")
    assert (report.title, report.tiles()["Selected cells"]) == ("Redundancy", "256")
    assert report.bars("Cells by number of stores") == {"1": [32], "2": [32], "3": [224]}
    report.page.mouse.click(*report.bar("2"))
    assert report.cells("blur_x", "marked") == box(range(16), (0, 15))
    report.page.keyboard.press("ArrowLeft")
    assert report.cells("blur_x", "marked") == box(range(16), (-1, 16))
    report.page.mouse.click(*report.cell("blur_x", 3, 7))
    assert [row[1] for row in report.rows("Events of blur_x(3, 7)")] == ["store", "load"] * 3
    report.choose("Function", "All together")
    assert report.bars("Cells by number of stores")["1"] == [0, 32, 256]
    report.choose("Count", "Loads")
    assert report.tiles()["Loads"] == f"{768 * 3 + 256 * 3:,}"
    report.page.go_back()
    report.root.locator(".findings").wait_for()


def test_locality_and_misses_match_a_simulated_cache(show):
    accesses = [(op == ts.LOAD, (name, at)) for op, name, at in ts.blur("sliding")[1:-1]]

    def misses(capacity):
        return [at for name, at in ts.lru_misses(accesses, capacity) if name == "blur_x"]

    report = show(blur("sliding")).view("Cache misses")
    for capacity in (0, 9, 64, 118):
        report.enter("Capacity", capacity)
        assert report.tiles()["Misses"] == f"{len(ts.lru_misses(accesses, capacity)):,}"
    report.choose("Function", "blur_x")
    name, value = report.tooltip(report.point(report.root.locator(".chart"), 0.6, 0.5))
    report.page.mouse.click(*report.point(report.root.locator(".chart"), 0.6, 0.5))
    capacity = int(name.split()[-1])
    assert value == f"blur_x: {len(misses(capacity))}"
    assert (report.tiles()["Capacity"], report.tiles()["Enough for all reuse"]) == (str(capacity), "118")

    report.enter("Capacity", 110)
    report.click("Show the loads that miss")
    assert report.tiles()["Selected loads"] == str(len(misses(110)))
    assert report.cells("blur_x", "marked") == set(misses(110))
    report.drag(report.bar("2"), report.bar("5"))
    assert report.tiles()["Selected loads"] == str(len(misses(2)) - len(misses(6)))
    report.page.mouse.click(*report.cell("blur_x", 4, 4))
    assert report.root.locator(".marked").all_inner_texts() == ["2"]


def test_comparison(show):
    report = show(blur("depth"), blur("breadth")).view("Comparison")
    report.choose("Function", "blur_x")
    figures = {row[0]: row[1:] for row in report.rows("Figures")}
    assert figures["Stores"] == ["768", "288", "0.375×"]
    assert figures["Largest reuse distance (cells)"][:2] == ["8", "610"]
    assert report.bars("Stores per cell") == {"1": [32, 288], "2": [32, 0], "3": [224, 0]}
    assert report.card("Cache misses").locator(".curve").count() == 2
    report.choose("Run", "B: 1.trace")
    assert "Nothing stands out" in report.view("Findings").text()


# ---- Time, source and strands ----


def test_timeline_and_parallelism(show):
    """In the sample, worker 1 works from 2 to 3 ms and waits until 5, while worker 0 works on."""
    report = show(joined(sample_chunks())).view("Parallelism")
    assert report.tiles() == {
        "Imbalance": "1.33",
        "Barrier time": "2 ms",
        "Lane occupancy": "75%",
        "Work": "12",
        "Span": "2",
        "Work ÷ span": "6",
    }
    assert [row[3:5] for row in report.rows("Workers")] == [["4 ms", "0"], ["2 ms", "2 ms"]]
    after_first = report.point(report.card("Strand counts").locator("svg"), 0.55, 0.5)
    assert report.tooltip(after_first) == ["After step: 1", "Active: 3", "Stable: 1", "Dead: 0"]
    report.page.mouse.click(*after_first)
    assert (report.title, report.tiles()["Time"], report.tiles()["Imbalance"]) == ("Timeline", "3 ms", "1.50")

    def at(share, track):
        tracks = report.canvas("Tracks").bounding_box()
        return tracks["x"] + 92 + share * (tracks["width"] - 108), tracks["y"] + 30 * track + 15

    report.click("All")
    assert report.tooltip(at(0.5 / 7, 0)) == ["parse", "1 ms"]
    assert report.tooltip(at(4 / 7, 2)) == ["Worker 0", "1 block, 4 steps", "Busy for 3 ms"]
    assert report.tooltip(at(4 / 7, 3)) == ["Worker 1", "Idle"]
    report.drag(at(5.2 / 7, 1), at(5.8 / 7, 1))
    report.page.mouse.click(*at(0.1, 1))
    assert report.card("Superstep 2").is_visible()
    assert report.rows("Passes")[0][:3] == ["parse", "1", "1 ms"]


def test_source_leads_to_the_log_and_back(show):
    report = show(joined(sample_chunks())).view("Source")
    lines = [text.split() for text in report.root.locator(".line").all_inner_texts()]
    assert lines == [["1", "one"], ["30%", "3.0", "2", "two"], ["60%", "0.5", "3", "three"]]
    report.control("Line 2").press("Enter")
    assert "Run by 4 vectors with 12 live lanes in all. 3 probes" in report.text(".details")
    report.click("Show its accesses in the log")
    assert report.text(".summary") == "2 events"
    report.click("line 3")
    assert report.text(".line.selected").endswith("3 three")


@pytest.mark.parametrize(
    ("creation", "strand", "steps"),
    [
        ("[ S(10*r + c) | r in 1..4, c in -2..5 ]", "3,3", 33),
        ("[ S(100*z + 10*r + c) | z in 1..3, r in 0..3, c in 1..8 ]", "2,2,6", 226),
        ("[ S(i) | i in 5..20 ]", "15", 15),
        ("{ S(i) | i in 5..20 }", "10", 15),
    ],
)
def test_a_click_on_the_map_gives_a_command_that_replays_that_strand(show, diderot, creation, strand, steps):
    program = "strand S(int n) { output int count = 0; update { count += 1; if (count == n) stabilize; } }"
    diderot.command("run", "--trace=t.trace", diderot.write(f"{program} initially {creation};", "it's mine.diderot"))
    report = show("t.trace").view("Strands")
    report.page.mouse.click(*report.point(report.control("Map of steps"), 0.65, 0.6))
    assert report.card(f"Strand {strand} took {steps} steps").is_visible()
    words = shlex.split(report.text(".command code"))
    assert words == ["diderot", "run", "--follow", strand, "it's mine.diderot"]
    assert re.findall(r"count = (\d+)", diderot.command(*words[1:]).stdout)[-1] == str(steps)


def test_the_output_lies_beside_the_map(show, diderot):
    strand = (
        "strand S(int r, int c) { output real v = 0; update { v += 1; if (r != 1 || c != 2 || v > 8) stabilize; } }"
    )
    diderot.run(f"{strand} initially [ S(r, c) | r in 0..2, c in 0..3 ];", options=["--trace=t.trace"])
    report = show("t.trace").view("Strands")
    assert report.card("Strand 1,2 took 9 steps").is_visible()
    for card in ("Steps per strand", "Output: v"):
        pixels = report.pixels(card)
        assert {at for at in pixels if pixels[at] != pixels[0, 0]} == {(2, 1)}
    report.control("The output").press("ArrowLeft")
    assert report.card("Strand 1,1 took 1 step").is_visible()
    report.view("Execution").page.mouse.click(*report.cell("v", 2, 1))
    stores = [row[3:6] for row in report.rows("Events of v(2, 1)") if row[1] == "store"]
    assert stores == [[str(step), "1, 2", str(step)] for step in range(10)]


def test_the_manuals_walkthrough(show, diderot):
    page = (ROOT / "docs/tracing.md").read_text(encoding="utf-8")
    (slow,), (change,) = re.findall(r"(?s)```diderot\n(.*?)```", page), re.findall(r"(?s)```diff\n(.*?)```", page)
    old, new = ("".join(line[1:] for line in change.splitlines(True) if line[0] != sign) for sign in "+-")
    diderot.command("run", ROOT / "examples/data/knot.diderot")
    pictures = [
        diderot.run(source, "-vol", "density.nrrd", options=["--lanes=8", f"--trace={name}"]).output("grey")
        for name, source in (("slow", slow), ("fixed", slow.replace(old, new)))
    ]
    assert np.array_equal(*pictures)
    report = show("slow", "fixed")
    report.click("Show line 12")
    lanes = [float(report.text(".line.selected").split()[1])]
    report.choose("Run", "B: fixed")
    report.control("Line 12").click()
    lanes.append(float(report.text(".line.selected").split()[1]))
    assert lanes[0] < 3 < 7 < lanes[1]
    for title in VIEWS:
        assert report.view(title).root.locator(".nothing").count() == 0


# ---- The page as a whole ----


def test_a_view_without_data_says_why(show, diderot):
    def reasons(report):
        return {
            title: report.text(".nothing") for title in VIEWS if report.view(title).root.locator(".nothing").count()
        }

    halide = reasons(show(blur("depth")))
    assert "diderot trace FIRST SECOND" in halide.pop("Comparison")
    assert list(halide) == ["Source", "Strands", "Timeline", "Parallelism"]
    assert all(reason.startswith("A Halide trace has no") for reason in halide.values())

    program = "strand S(int i) { output int x = i; update { stabilize; } } initially [ S(i) | i in 0..9 ];"
    diderot.run(program, options=["--trace=t.trace", "--trace-detail=timeline"])
    timeline = reasons(show("t.trace"))
    assert list(timeline) == ["Comparison", "Source", *MEMORY_VIEWS]
    assert "--trace-detail=lines" in timeline["Source"]
    assert "--trace-detail=accesses" in timeline["Log"]


@pytest.mark.parametrize("share", [0.005, 0.15, 0.45, 0.8])
def test_a_cut_trace_says_so_in_every_view(show, share):
    whole = joined(sample_chunks())
    report = show(whole[: int(share * len(whole))], whole)
    for title in VIEWS:
        assert re.search("cut short|ends before", report.view(title).text())
        assert not re.search("NaN|undefined|null|Infinity", report.text())
    assert "Cut short" in report.text(".top")


def test_a_long_trace_is_labelled_where_it_is_sampled(show):
    report = show(ts.sweep([(ts.LOAD, "f", 0), (ts.LOAD, "f", 1), (ts.STORE, "g", 0)], 2048, 1024))
    for title in ("Execution", "Log", "Dependencies", "Locality"):
        assert re.search(r"show \d+ of 393216 events", report.view(title).text())
    assert report.view("Redundancy").tiles()["Stores"] == "2,097,152"
    assert "largest count in each bin" in report.text()


def test_hostile_names_stay_text(show):
    name = "</script><img src=x onerror=alert(1)><b>$(x)'\"&amp;"
    report = show(joined(sample_chunks(name, f'// {name}\n"{name}\n{name}')), joined(sample_chunks("__proto__")))
    for title in VIEWS:
        assert report.view(title).root.locator("img, b").count() == 0
    assert (report.text("h1"), report.page.title()) == (name, f"{name} – trace")
    assert report.view("Source").root.locator(".code").all_inner_texts() == [f"// {name}", f'"{name}', name]
    assert shlex.split(report.view("Strands").text(".command code"))[-1] == name
    assert report.view("Execution").tooltip(report.cell(name, 16, 2))[0] == f"{name}(16, 2)"


def test_keyboard_and_themes(show):
    report = show(blur("depth"), color_scheme="dark")
    brightness = "() => Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])"
    assert report.page.evaluate(brightness) < 40
    for key in ("Tab", "Enter", "Tab"):
        report.page.keyboard.press(key)
    assert report.page.evaluate(brightness) > 220
    for title in [*VIEWS[1:], VIEWS[0]]:
        report.page.keyboard.press("ArrowDown")
        assert report.title == title


def test_every_view_fits_a_notebooks_frame(show):
    def notebook(*paths):
        return f'<!doctype html><meta charset="utf-8">{dd.trace(*paths)._repr_html_()}'

    report = show(joined(sample_chunks()), blur("depth"), wrap=notebook, viewport={"width": 720, "height": 800})
    report.root = report.page.frame_locator("iframe")
    for title in VIEWS:
        assert report.view(title).title == title
        assert report.root.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth"), title

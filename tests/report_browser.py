"""Opens a trace's report in headless Chromium, and reads it as a user would: by labels, text and pixels."""

import contextlib
import shutil

import numpy as np
import pytest

# What the grids' legends call each colour.
COLOURS = {
    (16, 19, 26): "untouched",
    (40, 92, 176): "allocated",
    (0, 158, 115): "loaded",
    (222, 78, 42): "stored",
    (104, 110, 122): "freed",
    (52, 59, 74): "other",
    (72, 150, 255): "picked",
    (255, 196, 54): "marked",
}
READ_CENTRES = """(canvas, [width, height]) => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return Array.from({length: width * height}, (_, n) => {
        const x = Math.floor((n % width + 0.5) * canvas.width / width);
        const y = Math.floor((Math.floor(n / width) + 0.5) * canvas.height / height);
        return [...data.subarray(4 * (y * canvas.width + x)).subarray(0, 3)];
    });
}"""


@contextlib.contextmanager
def chromium():
    api = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


class Report:
    """A page or a frame that shows a report. `faults` gathers console errors and requests for anything else."""

    def __init__(self, browser, path, **options):
        self.context = browser.new_context(**{"viewport": {"width": 1200, "height": 800}, **options}, offline=True)
        self.page = self.root = self.context.new_page()
        self.faults = []
        self.page.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.context.on("request", lambda request: request.url != path.as_uri() and self.faults.append(request.url))
        self.page.goto(path.as_uri())

    def view(self, title):
        self.root.get_by_role("tab", name=title, exact=True).click()
        return self

    @property
    def title(self):
        return self.root.locator("h2").inner_text()

    def text(self, selector="main"):
        return " ".join(self.root.locator(selector).inner_text().split())

    def control(self, label, card=None):
        return (self.card(card) if card else self.root).get_by_label(label, exact=True)

    def click(self, name, card=None):
        (self.card(card) if card else self.root).get_by_role("button", name=name, exact=True).click()

    def choose(self, label, option, card=None):
        self.control(label, card).select_option(label=option)

    def enter(self, label, value):
        self.control(label).fill(str(value))
        self.control(label).press("Enter")

    def card(self, title):
        return self.root.get_by_role("region", name=title, exact=True)

    def tiles(self):
        return dict(text.split("\n")[:2] for text in self.root.locator(".tile").all_inner_texts())

    def rows(self, card):
        read = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
        return self.card(card).locator("tbody tr").evaluate_all(read)

    def bars(self, card):
        """The heights of a histogram's series, by the bar's label."""
        labels = self.card(card).locator("g").evaluate_all("bars => bars.map(bar => bar.ariaLabel)")
        return {label.split(": ")[0]: [int(n) for n in label.split(": ")[1].split(", ")] for label in labels}

    def bar(self, label):
        """A point on a bar."""
        return self.point(self.root.locator(f'g[aria-label^="{label}:"]'), 0.5, 0.5)

    def point(self, element, x, y):
        """The point at shares of an element's width and height."""
        element.scroll_into_view_if_needed()
        box = element.bounding_box()
        return box["x"] + x * box["width"], box["y"] + y * box["height"]

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def tooltip(self, point):
        self.page.mouse.move(*point)
        return self.root.get_by_role("tooltip").inner_text().split("\n")

    def canvas(self, card, nth=0):
        return self.card(card).locator("canvas").nth(nth)

    def ranges(self, card, nth=0):
        """What a grid's rulers say: the values across, and down."""
        rulers = self.card(card).locator(".grid").nth(nth).locator(".ruler span:not(.name)").all_text_contents()
        return range(int(rulers[0]), int(rulers[1]) + 1), range(int(rulers[2]), int(rulers[3]) + 1)

    def cell(self, card, x, y):
        """The point in the middle of a grid's cell."""
        xs, ys = self.ranges(card)
        return self.point(self.canvas(card), (xs.index(x) + 0.5) / len(xs), (ys.index(y) + 0.5) / len(ys))

    def pixels(self, card, nth=0):
        """The colour in the middle of each cell, by (x, y)."""
        xs, ys = self.ranges(card, nth)
        colours = self.canvas(card, nth).evaluate(READ_CENTRES, [len(xs), len(ys)])
        return {(xs[x], ys[y]): tuple(rgb) for (y, x), rgb in zip(np.ndindex(len(ys), len(xs)), colours, strict=True)}

    def colours(self, card, nth=0):
        """The legend's name for each cell's colour, or "lighter" if it has none."""
        return {at: COLOURS.get(rgb, "lighter") for at, rgb in self.pixels(card, nth).items()}

    def cells(self, card, colour, nth=0):
        return {at for at, name in self.colours(card, nth).items() if name == colour}

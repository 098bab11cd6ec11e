"""Remakes the pictures of docs/tracing.md. Needs what `./dev test --full` installs."""

import io
import re
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

import trace_samples  # noqa: E402
from harness import Diderot  # noqa: E402
from report_browser import Report, chromium  # noqa: E402

WIDTH = 1160


def save(report: Report, name: str, height: int) -> None:
    report.page.set_viewport_size({"width": WIDTH, "height": height})
    report.page.mouse.move(0, 0)
    picture = Image.open(io.BytesIO(report.page.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE, 3).save(ROOT / f"docs/images/tracing/{name}.png", optimize=True)


def record(diderot: Diderot) -> None:
    (rays,) = re.findall(r"(?s)```diderot\n(.*?)```", (ROOT / "docs/tracing.md").read_text(encoding="utf-8"))
    diderot.command("run", ROOT / "examples/data/knot.diderot")
    diderot.command("run", "--trace=before.trace", diderot.write(rays, "rays.diderot"), "-vol", "density.nrrd")
    particles = diderot.write((ROOT / "examples/isosurface.diderot").read_text(encoding="utf-8"), "isosurface.diderot")
    options = ["--trace=particles.trace", "--trace-detail=timeline", "--threads=2"]
    diderot.command("run", *options, particles, "-vol", "density.nrrd", "-spacing", "0.8", "-steps", "60")
    for schedule in ("sliding", "depth", "breadth"):
        (diderot.folder / f"{schedule}.trace").write_bytes(trace_samples.halide_trace(trace_samples.blur(schedule)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        diderot = Diderot(Path(folder))
        record(diderot)

        def show(*traces: str, theme: str = "light") -> Report:
            diderot.command("trace", *(f"{name}.trace" for name in traces), "-o", "report.html")
            viewport = {"width": WIDTH, "height": 800}
            return Report(browser, diderot.folder / "report.html", color_scheme=theme, viewport=viewport)

        report = show("before")
        save(report, "findings", 560)
        save(report.view("Source"), "source", 900)
        report.view("Strands").page.mouse.click(*report.point(report.control("Map of steps"), 0.3, 0.42))
        save(report, "strands", 780)

        report = show("particles", theme="dark").view("Timeline")
        report.click("Supersteps")
        for key in ["+"] * 3 + ["ArrowRight"] * 10:
            report.canvas("Tracks").press(key)
        report.canvas("Tracks").blur()
        save(report, "timeline", 560)

        report = show("sliding").view("Execution")
        save(report, "execution", 700)
        report.view("Dependencies").page.mouse.click(*report.cell("blur_y", 6, 7))
        save(report, "dependencies", 700)
        save(show("depth", "breadth").view("Comparison"), "comparison", 648)


if __name__ == "__main__":
    main()

"""Builds with warnings as errors and runs every test, then does both again under the sanitizers.

The last line counts both rounds. Arguments other than --full go to pytest.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
NO_TEST_SELECTED = 5
LINE_NUMBERS_ONLY = ["-Ddebug=false", "-Dc_args=-g1"]  # full debugging information slows the builds
SANITIZED = ["--native-file=tests/sanitize.ini"]
ROUNDS = [
    ("build-test", [], []),
    ("build-sanitize", SANITIZED, ["unsanitized"]),
]


def build(folder, options):
    steps = [["ninja", "-C", folder]]
    if not (ROOT / folder / "build.ninja").exists():
        steps.insert(0, ["meson", "setup", "--werror", *LINE_NUMBERS_ONLY, *options, folder])
    return all(subprocess.call(step, cwd=ROOT) == 0 for step in steps)


def run_pytest(folder, left_out, arguments):
    report = ROOT / folder / "tests.xml"
    report.unlink(missing_ok=True)
    markers = " and ".join(f"not {marker}" for marker in left_out)
    command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--tb=short", "-m", markers, f"--junitxml={report}"]
    status = subprocess.call([*command, *arguments], cwd=ROOT, env={**os.environ, "DIDEROT_BUILD": folder})
    counts = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else []:
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    if status not in (0, NO_TEST_SELECTED) and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main(arguments):
    slow = [] if "--full" in arguments else ["slow"]
    counts = Counter()
    for folder, options, left_out in ROUNDS:
        print(f"== {folder}", flush=True)
        if not build(folder, options):
            counts["failed"] += 1
            break
        counts += run_pytest(folder, slow + left_out, [word for word in arguments if word != "--full"])
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return 0 if counts["passed"] and not counts["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

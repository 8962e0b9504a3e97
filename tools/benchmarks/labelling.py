"""The time from a key press until the next point's data is in the page, in headless Chromium, with drawing off.

It needs `playwright`, and `chromium` on the path.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import sync_playwright
from scale import build
from tasks import load_task, print_table

from mmaad.io.files import find_scans

PRESS = """async (digit) => {
    const busy = document.getElementById("progress").textContent.includes("next round");
    const before = document.body.dataset.point, start = performance.now();
    dispatchEvent(new KeyboardEvent("keydown", {code: `Digit${digit}`, key: `${digit}`}));
    await new Promise((done) => new MutationObserver(() => (document.body.dataset.point ?? before) !== before && done())
        .observe(document.body, {attributes: true}));
    return [performance.now() - start, busy];
}"""


def measure(browser: Any, scans: list[Path], clicks: Path, answers: int, pause: float) -> list[str]:
    truth, start = [file.read_classes() for file in find_scans(scans)], time.perf_counter()
    command = ["label", *scans, "--labels", clicks, "--classes", "1,2,3,4,5,6", "--no-browser"]
    with subprocess.Popen(
        [sys.executable, "-m", "mmaad", *map(str, command)], stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        page, times = browser.new_page(bypass_csp=True), []
        page.add_init_script("requestAnimationFrame = () => 1")
        page.goto(server.stdout.readline().split()[-1])
        page.wait_for_function("document.body.dataset.point", polling=50, timeout=300_000)
        first = time.perf_counter() - start
        for _ in range(answers):
            time.sleep(pause)
            file, row = map(int, page.evaluate("document.body.dataset.point").split("/"))
            times.append(page.evaluate(PRESS, int(np.clip(truth[file][row], 1, 6))))
        page.close()
        server.kill()
    ms, busy = np.array(times).T
    during = f"{ms[busy > 0].max():.0f} ({busy.sum():.0f} presses)" if busy.any() else "none"
    return [f"{first:.0f}", f"{np.median(ms):.0f}", f"{ms.max():.0f}", during]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public scans")
    parser.add_argument("--answers", type=int, default=70)
    parser.add_argument("--pause", type=float, default=1.5, help="seconds between answers")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, task, os.environ["MMAAD_CACHE"] = Path(name), load_task("town", args.data, Path(name)), name
        build(folder / "large.laz", task, 10_000_000)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        jobs = {"`town`": task.train, "10 million points": [folder / "large.laz"]}
        rows = {
            job: measure(browser, scans, folder / f"{len(scans)}.csv", args.answers, args.pause)
            for job, scans in jobs.items()
        }
    print_table(["seconds to the first point", "ms to the next, median", "slowest", "slowest during a round"], rows)


if __name__ == "__main__":
    main()

"""The page in headless Chromium, against the real command."""

import json
import shutil
import signal
import subprocess
import sys
import threading
from http.client import HTTPConnection
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from helpers import free_port, yard

import mmaad
from mmaad.io.clicks import ClickFile

TAG = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("no Chromium on the path")
    api.expect.set_options(timeout=90_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])


class Sitting:
    def __init__(self, scans, folder):
        self.scans, self.clicks, self.port = scans, folder / "clicks.csv", free_port()
        self.address = f"http://127.0.0.1:{self.port}/"

    def start(self):
        command = ["label", self.scans, "--labels", self.clicks, "--port", self.port, "--no-browser"]
        command = [sys.executable, "-m", "mmaad", *map(str, command), "--classes", "ground,tree=5,building"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        assert self.address in self.process.stdout.readline()

    def open(self, browser):
        page = browser.new_page(viewport={"width": 900, "height": 600}, reduced_motion="reduce")
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: pytest.fail(str(error)))
        page.goto(self.address)
        return page

    def answers(self):
        return {
            f"{int(c.scan == 'b.las')}/{c.index}": c.answer for c in ClickFile.read(self.clicks).clicks() if c.answer
        }

    def request(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=90)
        connection.request(
            "POST" if body else "GET", path, body and json.dumps(body), {"Content-Type": "application/json", **headers}
        )
        return connection.getresponse().status


@pytest.fixture
def sitting(job, tmp_path):
    sitting = Sitting(job.scans, tmp_path)
    yield sitting
    sitting.process.kill()
    sitting.process.wait()


def marked(page, after=None):
    return page.wait_for_selector(f"body[data-point]:not([data-point='{after}'])").get_attribute("data-point")


def answer(page, key=None):
    """With the truth, unless a key is given."""
    point = marked(page)
    file, row = map(int, point.split("/"))
    true_key, name = {2: ("1", "ground"), 5: ("2", "tree"), 6: ("3", "building")}[yard(file)[1][row]]
    page.keyboard.press(key or true_key)
    marked(page, after=point)
    return {point: name}


def test_a_sitting_leaves_exactly_its_answers(browser, sitting):
    from playwright.sync_api import expect

    sitting.start()
    page, given = sitting.open(browser), {}
    for _ in range(20):
        given.update(answer(page))
    assert sitting.answers() == given
    following, (last, _) = marked(page), given.popitem()
    page.keyboard.press("z")
    assert marked(page, after=following) == last and sitting.answers() == given

    page.keyboard.press("t")
    box = page.locator("#marks").bounding_box()
    for offset in (45, -45, 70, -70):  # one of these is on the scan, and not on an earlier click
        page.mouse.click(box["width"] / 2 + offset, box["height"] / 2 - abs(offset) / 2 * np.sign(offset))
        if "your own point" in page.inner_text("#where"):
            break
    own = marked(page, after=last)
    file, row = map(int, own.split("/"))
    shown = np.array(page.inner_text("#where").split(" at ")[1].split(":")[0].split(", "), float)
    np.testing.assert_allclose(shown, yard(file)[0][row], rtol=0, atol=0.0051)
    given.update(answer(page))
    page.reload()
    assert marked(page) == last and sitting.answers() == given and len(given) == 20
    click = next(c for c in ClickFile.read(sitting.clicks).clicks() if c.index == row and c.answer)
    np.testing.assert_allclose(click.xyz, yard(file)[0][row], rtol=0, atol=1e-6)

    given.update(answer(page))
    sitting.process.kill()
    sitting.process.wait()
    assert sitting.answers() == given
    waiting = marked(page)
    page.keyboard.press("1")
    expect(page.locator("#error")).to_contain_text("not running")
    sitting.start()
    assert marked(page) == waiting
    for _ in range(10):
        given.update(answer(page))
    expect(page.locator("#progress")).to_contain_text("70 open")  # the second round
    expect(page.locator("#estimate")).to_contain_text("mIoU")
    page.click("[data-mode=prediction]")
    page.wait_for_selector("body[data-lesson]:not([data-lesson=''])")
    page.click("#finish")
    expect(page.locator("#commands")).to_contain_text("mmaad train")
    assert "mmaad predict model.pth" in sitting.process.communicate(timeout=60)[0] and sitting.answers() == given


def test_nothing_is_overwritten_or_lost_and_names_stay_text(browser, sitting, tmp_path):
    from playwright.sync_api import expect

    mmaad.recommend(sitting.scans, sitting.clicks, 40, method="random")
    sitting.start()
    first, second = sitting.open(browser), sitting.open(browser)
    point = marked(second)
    assert point in answer(first, "1")
    second.keyboard.press("2")
    expect(second.locator("#error")).to_contain_text("changed elsewhere")
    mmaad.recommend(sitting.scans, sitting.clicks, 5, method="random")
    first.fill("#name", TAG)
    first.keyboard.press("Enter")
    expect(first.locator(".name").last).to_have_text(TAG)
    (tagged,) = answer(first, "4")
    first.locator(".rename").first.click()
    first.keyboard.type("=earth")
    first.keyboard.press("Enter")
    expect(first.locator(".name").first).to_have_text("=earth")
    assert sitting.answers() == {point: "=earth", tagged: TAG} and len(ClickFile.read(sitting.clicks).clicks()) == 45
    assert first.locator("img").count() == 0

    waiting, lock = marked(first), tmp_path / ".clicks.csv.lock"
    lock.unlink(missing_ok=True)
    lock.mkdir()  # no account can now take the lock, so nothing can be written
    first.keyboard.press("1")
    expect(first.locator("#error")).to_contain_text("Not saved")
    assert marked(first) == waiting and len(sitting.answers()) == 2
    sitting.process.send_signal(signal.SIGINT)
    assert "has 2 labels" in sitting.process.communicate(timeout=60)[0]


def test_another_sites_page_is_refused(browser, sitting, tmp_path):
    mmaad.recommend(sitting.scans, sitting.clicks, 40, method="random")
    sitting.start()
    click, before = ClickFile.read(sitting.clicks).clicks()[0], sitting.clicks.read_bytes()
    change = {"id": [0, click.index], "was": "", "answer": 2}
    for headers in ({"Origin": "http://site.example"}, {"Host": "site.example"}, {"Sec-Fetch-Site": "same-site"}):
        assert sitting.request("/state", **headers) == sitting.request("/answer", change, **headers) == 403
    with HTTPServer(("127.0.0.1", 0), lambda *a: SimpleHTTPRequestHandler(*a, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        script = """([address, change]) => Promise.allSettled([
            fetch(address + "state").then((reply) => reply.text()),
            fetch(address + "answer", {method: "POST", mode: "no-cors", body: JSON.stringify(change)}),
        ]).then((results) => results[0].status)"""
        assert page.evaluate(script, [sitting.address, change]) == "rejected"
        page.close()
        other.shutdown()
    assert sitting.clicks.read_bytes() == before
    assert sitting.request("/answer", change, Host="localhost:9999", Origin="http://localhost:9999") == 200  # a tunnel


def test_the_report_shows_names_as_typed(browser, job, tmp_path):
    mmaad.predict(job.model, job.scans, tmp_path / "out")
    scores = mmaad.evaluate(tmp_path / "out", job.scans, classes={TAG: 2, "tree": 5}, report=tmp_path / "report.html")
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("tr").nth(1).inner_text().split("\t")[:2] == [TAG, f"{scores.iou[TAG]:.1f}"]
    assert page.eval_on_selector_all("img", "images => images.map((image) => image.naturalWidth > 500)") == [True] * 8

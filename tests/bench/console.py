"""How quick the console's page stays while a gateway writes 1,000 records a second."""

import contextlib
import statistics
import subprocess
import threading
import time

import peers
from stage import PLAIN
from support.browser import Browser
from support.common import WEIR
from support.wire import Client, request

RATE, SECONDS = 1000, 60
WATCH = """window.lags = []; window.gaps = [];
new MutationObserver(() => lags.push(Date.now() - new Date(log.rows[0].cells[0].title)))
  .observe(log, {childList: true});
let last = performance.now();
(function onFrame(now) { gaps.push(now - last); last = now; requestAnimationFrame(onFrame) })(last)
"""


def send(port, done):
    client, start = Client(port), time.monotonic()
    for number in range(RATE * SECONDS):
        time.sleep(max(0, start + number / RATE - time.monotonic()))
        assert client.ask(request(f"http://{PLAIN}/{number}")).status == 200
    done.append(time.monotonic() - start)


def spread(times):
    return f"{statistics.median(times):.0f} ms, p99 {statistics.quantiles(times, n=100)[98]:.0f} ms"


def compare_console(stage):
    with peers.weir(stage) as proxy, contextlib.closing(Browser(stage.folder / "web")) as browser:
        command = [WEIR, "console", "--log", proxy.folder / "log"]
        with contextlib.ExitStack() as stack:
            console = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            )
            stack.callback(console.terminate)
            browser.open(console.stdout.readline())
            browser.expect("#log", "gateway-started")
            browser.run(WATCH)
            (load := threading.Thread(target=send, args=(3128, done := []))).start()
            load.join()
            lags, frames = browser.run("[lags, gaps]")
            start = time.monotonic()
            browser.press("/", *"/20000")
            browser.expect("#log tr", "/20000")
            search = time.monotonic() - start
    print(f"the console, at {RATE * SECONDS / done[0]:.0f} records a second")
    print(f"  the newest row's age {spread(lags)}; between frames {spread(frames)}")
    print(f"  typing a search of 50,000 records, and its result: {search * 1000:.0f} ms")

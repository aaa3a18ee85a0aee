"""Chromium, driven through the DevTools protocol on a pipe."""

import base64
import itertools
import json
import os
import subprocess

from support.common import eventually


class Browser:
    def __init__(self, folder):
        theirs_in, self._out = os.pipe()
        self._in, theirs_out = os.pipe()
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe"]
        flags += ["--no-proxy-server", "--disable-background-networking", "--disable-dev-shm-usage"]
        flags += [
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder}",
        ]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", *flags],
            stdin=theirs_in,
            stdout=theirs_out,
            env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        )
        os.close(theirs_in)
        os.close(theirs_out)
        self._numbers, self._unread, self._session = itertools.count(1), b"", {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1400, 900)

    def call(self, method, **parameters):
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": parameters, **self._session}
        os.write(self._out, json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                more = os.read(self._in, 1 << 20)
                assert more, "Chromium has ended"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            if (reply := json.loads(text)).get("id") == number:
                assert "error" not in reply, reply
                return reply["result"]
            self.events.append(reply)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, url):
        self.call("Page.navigate", url=url)
        eventually(lambda: self.run("document.readyState") == "complete")

    def run(self, script):
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def text(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).innerText")

    def expect(self, selector, text):
        return eventually(lambda: text in (shown := self.text(selector)) and shown)

    def press(self, *keys):
        for key in keys:
            code = {"Tab": 9, "Enter": 13, "Escape": 27}.get(key, 0)
            text = {"Tab": "", "Enter": "\r", "Escape": ""}.get(key, key)
            for kind, typed in (("keyDown", text), ("keyUp", "")):
                self.call(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    text=typed,
                    windowsVirtualKeyCode=code,
                )

    def click(self, label):
        """With the mouse, once the button takes clicks."""
        find = f"""[...document.querySelectorAll('button')]
            .find(b => (b.ariaLabel ?? b.innerText) == {json.dumps(label)}
                && b.ariaDisabled != 'true')
            ?.getBoundingClientRect().toJSON()"""
        box = eventually(lambda: self.run(find))
        place = {"x": box["x"] + 5, "y": box["y"] + 5, "button": "left", "clickCount": 1}
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, **place)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def parameters_of(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    @property
    def complaints(self):
        """Exceptions, and what the browser logs, such as a breach of the content policy."""
        return self.parameters_of("Runtime.exceptionThrown") + self.parameters_of("Log.entryAdded")

    def close(self):
        os.close(self._out)
        self._process.wait(30)
        os.close(self._in)

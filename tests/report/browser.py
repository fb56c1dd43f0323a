"""Headless Chromium, driven through its DevTools pipe. It can look up no host."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

_FLAGS = (
    *("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage"),
    "--no-sandbox",  # as root, and in most containers, Chromium has none
    *("--no-first-run", "--disable-extensions", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--no-proxy-server"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
)
_PATIENCE_SECONDS = 600
_NO_BUS = {"DBUS_SESSION_BUS_ADDRESS": "disabled:", "DBUS_SYSTEM_BUS_ADDRESS": "disabled:"}


class Tab:
    def __init__(self, process):
        self._process, self._unread, self._session, self.events = process, b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Network.enable")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while "id" not in (reply := self._next()):
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path):
        """Returns the addresses that the page asked for."""
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._events("Page.loadEventFired"):
            self._next()
        return [each["request"]["url"] for each in self._events("Network.requestWillBeSent")]

    def resize(self, width, height, media="screen"):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.call("Emulation.setEmulatedMedia", media=media)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"]["value"]

    def _events(self, method):
        return [each["params"] for each in self.events if each.get("method") == method]

    def _next(self):
        while b"\0" not in self._unread:
            read = self._process.stdout.read1()
            assert read, "Chromium has ended"
            self._unread += read
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]


@contextmanager
def open_tab(program, folder):
    """All that Chromium writes goes to the folder."""
    pipes = 'exec "$@" 3<&0 4>&1 </dev/null >&2'  # it reads from 3, and writes to 4
    command = ["sh", "-c", pipes, "sh", program, *_FLAGS, f"--user-data-dir={folder}"]
    environment = os.environ | _NO_BUS | {"HOME": str(folder)}
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **streams) as process:
        watchdog = threading.Timer(_PATIENCE_SECONDS, process.kill)  # ends a read that hangs
        watchdog.start()
        try:
            yield Tab(process)
        finally:
            watchdog.cancel()
            process.terminate()

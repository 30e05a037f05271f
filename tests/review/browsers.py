"""The system's own Chromium and Firefox, kept from the network, behind the same few calls."""

import base64
import itertools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from pipelines.rig.processes import wait_for

WINDOW = {"width": 1280, "height": 800}
_QUIET_FIREFOX = {
    "network.dns.disabled": True,  # the page's address is a number
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.policy.dataSubmissionEnabled": False,
    # The rest only cost time.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "extensions.webextensions.remote": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "browser.startup.page": 0,
    "layout.frame_rate": 30,
}
_WEBDRIVER_KEYS = {"Control": "\ue009", "Shift": "\ue008", "Escape": "\ue00c", "Enter": "\ue006", "Space": " "}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


class Chromium:
    def __init__(self, page):
        self._page = page
        self.open, self.evaluate, self.keys = page.goto, page.evaluate, page.keyboard.press
        self.reload, self.screenshot = page.reload, page.screenshot
        self.move, self.down, self.up = page.mouse.move, page.mouse.down, page.mouse.up

    def wheel(self, x, y, distance):
        self.move(x, y)
        self._page.mouse.wheel(0, distance)

    @classmethod
    @contextmanager
    def started(cls, folder):
        program = _program("chromium", "chromium-browser")
        flags = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=program, args=flags)
            page = browser.new_page(viewport=WINDOW)
            page.set_default_timeout(120_000)
            page.on("dialog", lambda dialog: dialog.accept())
            yield cls(page)
            browser.close()


class Firefox:
    """Over WebDriver BiDi, which it speaks by itself. Playwright needs a build of its own."""

    def __init__(self, socket):
        self._socket, self._numbers = socket, itertools.count()
        self._call("session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": {"default": "accept"}}})
        self._tab = self._call("browsingContext.getTree")["contexts"][0]["context"]
        self._call("browsingContext.setViewport", context=self._tab, viewport=WINDOW)

    def open(self, address):
        self._call("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def reload(self):
        self._call("browsingContext.reload", context=self._tab, wait="complete")

    def evaluate(self, expression):
        as_json = f"Promise.resolve({expression}).then((value) => JSON.stringify(value ?? null))"
        answer = self._call("script.evaluate", expression=as_json, target={"context": self._tab}, awaitPromise=True)
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return json.loads(answer["result"]["value"])

    def screenshot(self):
        return base64.b64decode(self._call("browsingContext.captureScreenshot", context=self._tab)["data"])

    def keys(self, chord):
        keys = [_WEBDRIVER_KEYS.get(key, key) for key in chord.split("+")]
        presses = [{"type": "keyDown", "value": key} for key in keys]
        self._act("key", *presses, *({"type": "keyUp", "value": key} for key in reversed(keys)))

    def move(self, x, y):
        self._act("pointer", {"type": "pointerMove", "x": x, "y": y})

    def down(self):
        self._act("pointer", {"type": "pointerDown", "button": 0})

    def up(self):
        self._act("pointer", {"type": "pointerUp", "button": 0})

    def wheel(self, x, y, distance):
        self._act("wheel", {"type": "scroll", "x": x, "y": y, "deltaX": 0, "deltaY": distance})

    def _act(self, device, *actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self._call("input.performActions", context=self._tab, actions=sources)

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._numbers), "method": method, "params": params}))
        answer = json.loads(self._socket.recv(timeout=120))  # no events are subscribed to
        assert answer["type"] == "success", answer
        return answer["result"]

    @classmethod
    @contextmanager
    def started(cls, folder):
        command = [_program("firefox-esr", "firefox"), "--headless", "--profile", folder, "--remote-debugging-port=0"]
        connect = pytest.importorskip("websockets.sync.client").connect
        prefs = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _QUIET_FIREFOX.items())
        (folder / "user.js").write_text("".join(prefs))
        # Without the second, a release build ignores the settings server above.
        environment = os.environ | {"HOME": str(folder), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
        with subprocess.Popen(command, env=environment) as process:
            try:
                about = folder / "WebDriverBiDiServer.json"
                wait_for(lambda: about.exists() and about.read_text().endswith("}"), "Firefox to listen", seconds=180)
                port = json.loads(about.read_text())["ws_port"]
                with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None, ping_interval=None) as socket:
                    yield cls(socket)
            finally:
                process.terminate()

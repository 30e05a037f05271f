"""A reviewer's eyes and hands, in either browser. Every click and key is a real one."""

import json
import time

from tests.release.material import SIZE

PATIENCE_SECONDS = 90
_NOTE_PROBLEMS = """(() => {
  window.problems = [];
  for (const name of ["error", "unhandledrejection", "securitypolicyviolation"])
    addEventListener(name, (event) => problems.push(String(event.reason ?? event.message ?? event.blockedURI)));
})()"""
# The middle of the first such button that is enabled, in view and not covered.
_BUTTON = """[...document.querySelectorAll(%s)]
  .filter((button) => (button.ariaLabel ?? button.textContent) === %s && !button.disabled)
  .map((button) => [button, button.getBoundingClientRect()])
  .map(([button, { x, y, width, height }]) => [button, [x + width / 2, y + height / 2].map(Math.round)])
  .find(([button, point]) => document.elementFromPoint(...point) === button)?.[1]"""


class Reviewer:
    def __init__(self, browser):
        self.browser, self.keys, self.evaluate = browser, browser.keys, browser.evaluate

    def open(self, address):
        self.browser.open(address)
        self.evaluate(_NOTE_PROBLEMS)
        self.at_frame(0)

    def reload(self):
        assert self.evaluate("problems") == []
        self.browser.reload()
        self.evaluate(_NOTE_PROBLEMS)

    def until(self, expression, holds=bool):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not holds(value := self.evaluate(expression)):
            assert time.monotonic() < deadline, (expression, value, self.evaluate("document.body.innerText"))
            time.sleep(0.02)
        return value

    def sees(self, selector, text, *, absent=False):
        shown = f"[...document.querySelectorAll({json.dumps(selector)})].filter((node) => node.checkVisibility())"
        self.until(f"{shown}.map((node) => node.textContent).join()", lambda found: (text in found) != absent)

    def at_frame(self, number):
        self.sees("#place", f"frame {number} of")

    def go(self, number):
        self.evaluate(f"(scrubber.value = {number}, scrubber.dispatchEvent(new Event('input')))")
        self.at_frame(number)

    def button(self, name, within="body"):
        return self.until(_BUTTON % (json.dumps(f"{within} button"), json.dumps(name)))

    def press(self, name, within="body"):
        self.click(self.button(name, within))

    def rectangle(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def on_screen(self, x, y):
        """From the video's own pixels, for a picture that is not zoomed."""
        stage = self.rectangle("#stage")
        scale = min(stage["width"] / SIZE[0], stage["height"] / SIZE[1])
        return (
            round(stage["x"] + stage["width"] / 2 + (x - SIZE[0] / 2) * scale),
            round(stage["y"] + stage["height"] / 2 + (y - SIZE[1] / 2) * scale),
        )

    def click(self, point):
        self.browser.move(*point)
        self.browser.down()
        self.browser.up()

    def drag(self, start, end):
        self.browser.move(*self.on_screen(*start))
        self.browser.down()
        self.browser.move(*self.on_screen(*end))
        self.browser.up()

// Making elements. Names and messages only ever become text nodes.
export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
export const button = (text, onclick, more = {}) => element("button", { onclick, ...more }, text);
export const row = (className, ...children) => element("div", { className: `row ${className}` }, ...children);

// A click is lost if the node under the pointer is replaced between press and release, so nodes are reused.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Gives a call that shows a list of items. `make` gives an item's node, and a call that brings it up to date.
export function reusingList(list, keyOf, make) {
  let shown = new Map();
  return (items) => {
    const wanted = new Map(items.map((item) => [keyOf(item), shown.get(keyOf(item)) ?? make(item)]));
    for (const [key, { node }] of shown) if (!wanted.has(key)) node.remove();
    shown = wanted;
    items.forEach((item, index) => {
      const { node, update } = shown.get(keyOf(item));
      if (list.children[index] !== node) list.insertBefore(node, list.children[index] ?? null);
      update(item);
    });
  };
}

export function revealCurrent(list) {
  const current = list.querySelector("[aria-current=true]")?.getBoundingClientRect(), view = list.getBoundingClientRect();
  if (!current) return;
  // Not scrollIntoView, which in a narrow window would scroll the picture away.
  list.scrollTop += Math.min(current.top - view.top, Math.max(0, current.bottom - view.bottom));
}

export function say(text, isError = false) {
  $("status").textContent = text;
  $("status").className = isError ? "error" : "";
}

const style = getComputedStyle(document.documentElement);
export const COLOURS = Object.fromEntries(
  ["hide", "mask", "keep", "box", "doubt", "mute"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
);

// Clears the canvas, and gives a context that draws in CSS pixels.
export function sharpContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

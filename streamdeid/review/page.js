// The review page. Names and messages only ever become text nodes.
const FRAME = 0, OUTCOME = 7; // places in a face's row, whose box lies at 1 to 4
const LISTED_DOUBTS = 100, LANES = 6, SMALLEST_DRAG_PX = 4;
const $ = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const button = (text, onclick, more = {}) => element("button", { onclick, ...more }, text);
const row = (...children) => element("div", { className: "row" }, ...children);

function say(text, isError = false) {
  $("status").textContent = text;
  $("status").className = isError ? "error" : "";
}

async function ask(route, content) {
  const response = await fetch(route, content && { method: "POST", body: JSON.stringify(content) }).catch(() => {
    throw new Error("streamdeid review does not answer. Is it still running?");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
addEventListener("unhandledrejection", (event) => say(event.reason.message, true));

const file = await ask("tracks").catch((error) => {
  say(error.message, true);
  throw error;
});
const lastFrame = file.times_seconds.length - 1;
// Edits make new lists and never change old ones, so undoing is going back to an earlier pair.
let edits = { tracks: file.tracks, boxes: file.boxes }, saved = edits;
const history = [];
let wanted = 0, frame = 0, image = null, loading = null, renders = 0; // `frame` is the one that `image` shows
let chosenBox = -1, movingBox = -1, doubtAt = -1, drag = null, playing = null;

function change(part, show = showEdits) {
  history.push(edits);
  edits = { ...edits, ...part };
  say("Unsaved changes");
  $("undo").disabled = false;
  show();
}

const kindsOf = (track) => Object.entries({ faces: track.faces, ...track.regions }).filter(([, rows]) => rows.length);
const firstOf = (track) => Math.min(...kindsOf(track).map(([, rows]) => rows[0][FRAME]));
const lastOf = (track) => Math.max(...kindsOf(track).map(([, rows]) => rows.at(-1)[FRAME]));
const rowsAt = (track, at) => kindsOf(track).map(([kind, rows]) => [kind, rowAt(rows, at)]).filter(([, found]) => found);
const faceAt = (track, at) => rowsAt(track, at)[0]?.[1];

function rowAt(rows, at) {
  let low = 0, high = rows.length - 1;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle][FRAME] < at) low = middle + 1; else high = middle;
  }
  return rows[low][FRAME] === at ? rows[low] : null;
}

function fate(track, face) {
  if (track.action !== "auto") return track.action;
  return { kept: "keep", replaced: "replace", "": "replace" }[face[OUTCOME]] ?? "mask";
}

function boxAt(box, at) {
  if (at < box.first_frame || at > box.last_frame) return null;
  const share = (at - box.first_frame) / Math.max(1, box.last_frame - box.first_frame);
  return box.box_px.map((value, side) => value + ((box.last_box_px ?? box.box_px)[side] - value) * share);
}

function clock(at) {
  const hundredths = Math.round(file.times_seconds[at] * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

// Drawing

function sharpContext(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function drawPicture() {
  const scale = Math.min($("stage").clientWidth / file.width, $("stage").clientHeight / file.height);
  Object.assign($("picture").style, { width: `${file.width * scale}px`, height: `${file.height * scale}px` });
  const context = sharpContext($("picture"));
  if (image) context.drawImage(image, 0, 0, file.width * scale, file.height * scale);
  context.font = "bold 12px system-ui, sans-serif";
  context.lineWidth = 2;

  function outline(corners, kind, label) {
    const [left, top, right, bottom] = corners.map((value) => value * scale);
    context.fillStyle = "#181818a0";
    if (kind === "box" && !$("result").checked) context.fillRect(left, top, right - left, bottom - top);
    context.strokeStyle = context.fillStyle = colour(kind);
    context.strokeRect(left, top, right - left, bottom - top);
    const x = Math.max(0, left - 1), y = Math.max(0, top - 17);
    context.fillRect(x, y, context.measureText(label).width + 8, 17);
    context.fillStyle = "#000";
    context.fillText(label, x + 4, y + 13);
  }
  for (const doubt of file.doubts) if (doubt.box_px && doubt.frame === frame) outline(doubt.box_px, "doubt", "audit");
  for (const track of edits.tracks) {
    for (const [kind, found] of rowsAt(track, frame)) {
      outline(found.slice(1, 5), fate(track, found), `${track.id} ${kind}: ${fate(track, found)}`);
    }
  }
  edits.boxes.forEach((box, index) => boxAt(box, frame) && outline(boxAt(box, frame), "box", `box ${index + 1}`));
  if (drag) outline(dragged(), "box", "box");
}

function drawTimeline() {
  const context = sharpContext($("timeline")), { clientWidth: width, clientHeight: height } = $("timeline");
  const step = width / (lastFrame + 1), lane = height / (LANES + 2);
  const colours = Object.fromEntries(["replace", "mask", "keep", "box", "doubt"].map((kind) => [kind, colour(kind)]));
  function mark(first, last, line, kind) {
    context.fillStyle = colours[kind];
    context.fillRect(first * step, line * lane + 1, Math.max(2, (last - first + 1) * step), lane - 2);
  }
  for (const doubt of file.doubts) mark(doubt.frame, doubt.frame, 0, "doubt");
  for (const box of edits.boxes) mark(box.first_frame, box.last_frame, LANES + 1, "box");
  const busyUntil = Array(LANES).fill(-1);
  for (const track of edits.tracks.toSorted((one, other) => firstOf(one) - firstOf(other))) {
    const free = busyUntil.findIndex((until) => until < firstOf(track));
    const line = free < 0 ? track.id % LANES : free;
    busyUntil[line] = Math.max(busyUntil[line], lastOf(track) + 1);
    for (const [, rows] of kindsOf(track).toReversed()) {
      let start = rows[0];
      rows.forEach((face, index) => {
        const next = rows[index + 1];
        if (next?.[FRAME] === face[FRAME] + 1 && fate(track, next) === fate(track, face)) return;
        mark(start[FRAME], face[FRAME], line + 1, fate(track, face));
        start = next;
      });
    }
  }
}

// The lists

function swapTrack(track, ...others) {
  change({ tracks: edits.tracks.flatMap((other) => (other === track ? others : [other])) });
}

function split(track) {
  const id = edits.tracks.reduce((highest, other) => Math.max(highest, other.id), 0) + 1;
  function part(test) {
    const cut = kindsOf(track).map(([kind, rows]) => [kind, rows.filter((found) => test(found[FRAME]))]);
    const { faces = [], ...regions } = Object.fromEntries(cut.filter(([, rows]) => rows.length));
    return { faces, regions };
  }
  // A split says that someone else is there from now on, so consent does not carry over.
  const later = { id, action: track.action === "keep" ? "auto" : track.action, ...part((at) => at >= frame) };
  swapTrack(track, { ...track, ...part((at) => at < frame) }, later);
}

function trackItem(track) {
  const face = faceAt(track, frame), first = firstOf(track), last = lastOf(track);
  const actions = ["auto", "replace", "mask", "keep"].map((action) =>
    button(action[0].toUpperCase() + action.slice(1), () => swapTrack(track, { ...track, action }), {
      ariaPressed: String(track.action === action),
    }));
  const title = element("b", { className: fate(track, face) }, `Track ${track.id}`);
  const outcome = face[OUTCOME] && `; last run: ${face[OUTCOME].replace("_", " ")}`;
  const note = element("span", { className: "note" }, `frames ${first} to ${last}${outcome}`);
  const splitter = button("Split", () => split(track), { disabled: frame === first, title: "Start a new track here" });
  return element("li", {}, row(title, note), row(...actions, splitter));
}

function setBoxFrame(index, key, value) {
  const box = { ...edits.boxes[index], [key]: Math.min(lastFrame, Math.max(0, Math.round(value))) };
  if (box.last_frame < box.first_frame) box.first_frame = box.last_frame = box[key];
  // The list is not rebuilt: that would swallow the click which took the focus from a field.
  change({ boxes: edits.boxes.with(index, box) }, () => {
    for (const input of $("boxes").children[index].querySelectorAll("input")) input.value = box[input.name];
    drawPicture();
    drawTimeline();
  });
}

function boxItem(box, index) {
  const ends = [["first_frame", "From"], ["last_frame", "To"]].map(([name, word]) => {
    const input = element("input", { type: "number", name, min: 0, max: lastFrame, value: box[name], ariaLabel: word });
    input.onchange = () => setBoxFrame(index, name, input.value === "" ? edits.boxes[index][name] : input.valueAsNumber);
    return [input, button(`${word} here`, () => setBoxFrame(index, name, frame))];
  });
  const move = button("Move to…", () => {
    movingBox = index;
    say("Go to the frame where the box should end, and drag over where it should be by then.");
  });
  const remove = button("Delete", () => {
    chosenBox = movingBox = -1;
    change({ boxes: edits.boxes.toSpliced(index, 1) });
  });
  const title = button(`Box ${index + 1}`, () => go(edits.boxes[index].first_frame), { className: "box" });
  return element("li", { className: index === chosenBox ? "chosen" : "" }, row(title, move, remove), ...ends.map((end) => row(...end)));
}

function listDoubts() {
  const first = Math.max(0, doubtAt - LISTED_DOUBTS / 2);
  const items = file.doubts.slice(first, first + LISTED_DOUBTS).map((doubt, offset) =>
    element("li", {}, button(`${clock(doubt.frame)} ${doubt.what}`, () => goToDoubt(first + offset), {
      ariaCurrent: String(first + offset === doubtAt),
    })));
  const more = file.doubts.length - first - items.length;
  $("doubts").replaceChildren(...items, ...(more ? [element("li", { className: "note" }, `${more} more`)] : []));
}

function showFrame() {
  $("place").value = `${clock(frame)}, frame ${frame} of 0 to ${lastFrame}`;
  $("tracks").replaceChildren(...edits.tracks.filter((track) => faceAt(track, frame)).map(trackItem));
  drawPicture();
}

function showEdits() {
  $("undo").disabled = !history.length;
  $("boxes").replaceChildren(...edits.boxes.map(boxItem));
  showFrame();
  drawTimeline();
}

// Moving in time

// One request at a time, always for the newest wish, so that scrubbing never builds a queue.
function go(to) {
  $("scrubber").value = wanted = Math.min(lastFrame, Math.max(0, to));
  return (loading ??= load().finally(() => (loading = null)));
}

async function load() {
  const source = () => ($("result").checked ? `result/${wanted}?render=${renders}` : `original/${wanted}`);
  while (image?.getAttribute("src") !== source()) {
    const at = wanted, next = element("img", { src: source() });
    await next.decode().catch(() => {
      playing = null;
      throw new Error(`Frame ${at} could not be loaded.`);
    });
    [image, frame] = [next, at];
    showFrame();
  }
}

function goToDoubt(index) {
  if (!file.doubts.length) return;
  doubtAt = index % file.doubts.length;
  listDoubts();
  go(file.doubts[doubtAt].frame);
}

// Every frame is shown, even if that is slower than life: one exposed frame is what the reviewer looks for.
async function play() {
  const mine = (playing = playing ? null : {});
  $("play").textContent = playing ? "Pause" : "Play";
  if (mine && wanted === lastFrame) await go(0);
  while (mine && playing === mine && wanted < lastFrame) {
    const seconds = file.times_seconds[wanted + 1] - file.times_seconds[wanted];
    await Promise.all([go(wanted + 1), new Promise((done) => setTimeout(done, 1000 * Math.min(1, seconds)))]);
  }
  if (mine && playing === mine) play();
}

// Drawing a box

function pointIn(event) {
  const { left, top, width, height } = $("picture").getBoundingClientRect();
  const inside = (share) => Math.min(1, Math.max(0, share));
  return [inside((event.clientX - left) / width) * file.width, inside((event.clientY - top) / height) * file.height];
}

function dragged() {
  const low = (axis) => Math.floor(Math.min(drag.from[axis], drag.to[axis]));
  const high = (axis) => Math.ceil(Math.max(drag.from[axis], drag.to[axis]));
  return [low(0), low(1), high(0), high(1)];
}

function endDrag() {
  if (!drag) return;
  const box_px = dragged(), scale = $("picture").clientWidth / file.width;
  const isClick = [0, 1].some((axis) => Math.abs(drag.from[axis] - drag.to[axis]) * scale < SMALLEST_DRAG_PX);
  drag = null;
  const moving = edits.boxes[movingBox];
  if (isClick) return drawPicture();
  if (moving && frame <= moving.first_frame) {
    drawPicture();
    return say("Go to a frame after the box's first, and drag again. Escape gives up.", true);
  }
  chosenBox = moving ? movingBox : edits.boxes.length;
  movingBox = -1;
  // Until told otherwise a box lasts to the end: too long shows at once, and too short does not.
  const box = moving ? { ...moving, last_frame: frame, last_box_px: box_px } : { first_frame: frame, last_frame: lastFrame, box_px };
  change({ boxes: edits.boxes.toSpliced(chosenBox, 1, box) });
}

// Saving and rendering

async function save() {
  const sent = edits;
  file.revision = (await ask("tracks", { revision: file.revision, ...sent })).revision;
  saved = sent;
  say(saved === edits ? "Saved" : "Unsaved changes");
}

async function render() {
  $("render").disabled = true;
  try {
    await save();
    let progress = await ask("render", {});
    while (progress.state === "running") {
      say(progress.message);
      await new Promise((done) => setTimeout(done, 400));
      progress = await ask("render");
    }
    say(progress.message, progress.state === "failed");
    if (progress.state !== "done") return;
    renders += 1;
    $("result-choice").hidden = false;
    $("result").checked = true;
    await go(wanted);
  } finally {
    $("render").disabled = false;
  }
}

function undo() {
  edits = history.pop();
  chosenBox = movingBox = -1;
  say(edits === saved ? "" : "Unsaved changes");
  showEdits();
}

const clicks = { save, render, undo, play, back: () => go(wanted - 1), forward: () => go(wanted + 1) };
for (const [id, action] of Object.entries(clicks)) $(id).onclick = action;
$("next-doubt").onclick = () => goToDoubt(doubtAt + 1);
$("result").onchange = () => go(wanted);
$("scrubber").max = lastFrame;
$("scrubber").oninput = () => go($("scrubber").valueAsNumber);
$("timeline").onclick = (event) => go(Math.floor((event.offsetX / $("timeline").clientWidth) * (lastFrame + 1)));
$("picture").onpointerdown = (event) => {
  if (event.button) return;
  if (playing) play();
  $("picture").setPointerCapture(event.pointerId);
  drag = { from: pointIn(event), to: pointIn(event) };
};
$("picture").onpointermove = (event) => {
  if (!drag) return;
  drag.to = pointIn(event);
  drawPicture();
};
$("picture").onpointerup = endDrag;
addEventListener("keydown", (event) => {
  if (event.target.type === "number" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target.matches("button, [type=checkbox]")) return;
  const step = event.shiftKey ? 10 : 1;
  const action = {
    ArrowLeft: () => go(wanted - step),
    ArrowRight: () => go(wanted + step),
    " ": play,
    n: () => goToDoubt(doubtAt + 1),
    Escape: () => ([movingBox, drag] = [-1, null], say(""), drawPicture()),
  }[event.key === "N" ? "n" : event.key];
  if (action) event.preventDefault(), action();
});
addEventListener("beforeunload", (event) => edits !== saved && event.preventDefault());
new ResizeObserver(() => (drawPicture(), drawTimeline())).observe($("stage"));

$("name").textContent = file.name;
document.title = `Review: ${file.name}`;
say("This page shows the real faces.");
listDoubts();
showEdits();
await go(0);

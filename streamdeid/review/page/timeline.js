// The timeline: a row for what is to be checked, one for muted sound, and then the boxes and the tracks.
import { $, COLOURS, setText, sharpContext } from "./dom.js";
import { lanesOf } from "./lanes.js";
import { go } from "./player.js";
import { choose, lastFrame, on, state } from "./store.js";
import { frameAt, span } from "./time.js";
import { pickTrack } from "./track_card.js";

const LANE_PX = 14, NARROWEST_PX = 2, LABELLED_PX = 90, FEWEST_FRAMES = 20, ZOOM_STEP = 4;
const TALLEST_PX = 16_000; // on the screen. A browser draws nothing on a much taller canvas
let first = 0, frames = lastFrame + 1; // the window that is shown
let lanes = [], lanePx = LANE_PX;

const framePx = () => $("timeline").clientWidth / frames;
const isChosen = ({ choice = {} }) => Object.entries(choice).some(([kind, id]) => state.chosen[kind] === id);
const bar = (first_frame, last_frame, colour) => ({ first_frame, last_frame, runs: [[first_frame, last_frame, colour]] });

function layOut() {
  const inWindow = (things) => things.filter((thing) => thing.last_frame >= first && thing.first_frame < first + frames);
  const packed = (things) => lanesOf(inWindow(things), Math.ceil((NARROWEST_PX + 1) / framePx()));
  const doubts = state.doubts.filter(({ frame }) => frame !== undefined).map(({ frame }) => bar(frame, frame, "doubt"));
  const muted = state.mute.map(([start, end]) => ({ ...bar(frameAt(start + 0.001), frameAt(end - 0.001), "mute"), name: "Muted" }));
  const boxes = state.boxes.map((box) => ({ ...box, ...bar(box.first_frame, box.last_frame, "box"), name: `Box ${box.id}`, choice: { box: box.id } }));
  const tracks = state.tracks.map((track) => ({ ...track, choice: { track: track.id } }));
  lanes = [inWindow(doubts), ...packed(muted), ...packed(boxes), ...packed(tracks)];
  lanePx = Math.min(LANE_PX, TALLEST_PX / devicePixelRatio / lanes.length);
}

function draw() {
  layOut();
  $("timeline").style.height = `${Math.max($("lanes").clientHeight, lanes.length * lanePx)}px`;
  const context = sharpContext($("timeline")), step = framePx();
  const rectangle = (from, to, top) => [(from - first) * step, top + 1, Math.max(NARROWEST_PX, (to - from + 1) * step), lanePx - 2];
  Object.assign(context, { font: "10px system-ui, sans-serif", strokeStyle: "#fff", lineWidth: 2 });
  lanes.forEach((lane, index) => {
    const top = index * lanePx;
    for (const thing of lane) {
      for (const [from, to, colour] of thing.runs) {
        context.fillStyle = COLOURS[colour];
        context.fillRect(...rectangle(from, to, top));
      }
      const whole = rectangle(Math.max(first, thing.first_frame), thing.last_frame, top);
      if (isChosen(thing)) context.strokeRect(...whole);
      context.fillStyle = "#000";
      if (thing.name && whole[2] > LABELLED_PX) context.fillText(thing.name, whole[0] + 4, top + lanePx - 4);
      for (const [frame] of thing.key_frames ?? []) context.fillRect((frame + 0.5 - first) * step - 1, top + lanePx - 5, 2, 4);
    }
  });
  setText($("window"), `Timeline: ${span({ first_frame: first, last_frame: first + frames - 1 })}`);
  movePlayhead();
}

function movePlayhead() {
  $("playhead").style.left = `${((state.frame + 0.5 - first) / frames) * 100}%`;
}

function showWindow(count) {
  frames = Math.min(lastFrame + 1, Math.max(FEWEST_FRAMES, Math.round(count)));
  first = Math.max(0, Math.min(lastFrame + 1 - frames, state.frame - (frames >> 1)));
  draw();
}

function revealChosen() {
  const top = lanes.findIndex((lane) => lane.some(isChosen)) * lanePx, { scrollTop, clientHeight } = $("lanes");
  if (top >= 0) $("lanes").scrollTop = Math.min(top, Math.max(scrollTop, top + lanePx - clientHeight));
}

$("timeline").onpointerdown = ({ offsetX, offsetY }) => {
  const frame = first + Math.floor(offsetX / framePx()), slack = Math.floor(NARROWEST_PX / framePx());
  const thing = lanes[Math.floor(offsetY / lanePx)]?.find((each) => each.first_frame - slack <= frame && frame <= each.last_frame + slack);
  go(thing ? Math.min(thing.last_frame, Math.max(thing.first_frame, frame)) : frame);
  if (thing?.choice?.box) choose(thing.choice);
  else if (thing?.choice) pickTrack(thing.id);
};
$("time-in").onclick = () => showWindow(frames / ZOOM_STEP);
$("time-out").onclick = () => showWindow(frames * ZOOM_STEP);
on("edits choice", draw);
on("choice", revealChosen);
on("frame", () => (state.frame < first || state.frame >= first + frames ? showWindow(frames) : movePlayhead()));
new ResizeObserver(draw).observe($("lanes"));

// Going through what should be checked: the audit's findings, and then the doubtful moments.
import { $, button, element, reusingList, revealCurrent, say, setText } from "./dom.js";
import { addBox } from "./edits.js";
import { follow } from "./follow.js";
import { go } from "./player.js";
import { choose, on, state } from "./store.js";
import { clock, span, startOf } from "./time.js";
import { reveal } from "./viewport.js";

const LISTED = 60; // round the current one. An hour can have thousands
const COVER_MARGIN = 0.25; // of a finding's width and height, on each side
const keyOf = ({ frame, what, box_px }) => `${frame} ${what} ${box_px}`;
let place = -1; // of the current one, or of the one before it if an edit has settled it

async function goToDoubt(doubt) {
  state.doubt = doubt;
  choose({ track: doubt.track });
  revealCurrent($("doubts"));
  if (doubt.frame === undefined) return;
  reveal(doubt.box_px);
  await go(doubt.frame);
}

export function stepDoubt(step) {
  const from = step < 0 && !state.doubt ? place + 1 : place;
  if (state.doubts.length) goToDoubt(state.doubts.at((from + step) % state.doubts.length));
}

async function cover({ frame, first_frame, last_frame, box_px }) {
  const margins = [0, 1].map((axis) => (box_px[axis + 2] - box_px[axis]) * COVER_MARGIN);
  const corners = box_px.map((value, side) => value + margins[side % 2] * (side < 2 ? -1 : 1));
  const id = await addBox({ first_frame, last_frame, key_frames: [[frame, ...corners]] });
  choose({ box: id });
  for (const end of [first_frame, last_frame]) if (end !== frame && !(await follow(id, frame, end))) return;
  say(`That is covered by box ${id}. Play it through, and run the audit again when you have been through the list.`);
}

function doubtCard(doubt) {
  const time = doubt.first_frame !== undefined ? span(doubt) : doubt.frame !== undefined ? clock(startOf(doubt.frame)) : "";
  const reason = button(`${time} ${doubt.what}`, () => goToDoubt(doubt), { className: doubt.is_finding ? "reason doubt" : "reason" });
  const fix = doubt.first_frame === undefined ? [] : [button("Cover it with a box", () => cover(doubt), { className: "more" })];
  const node = element("li", { className: "card" }, reason, ...fix);
  return { node, update: () => (node.ariaCurrent = String(Boolean(state.doubt) && keyOf(doubt) === keyOf(state.doubt))) };
}

const list = reusingList($("doubts"), keyOf, doubtCard);

function show() {
  const { doubts } = state, current = state.doubt && keyOf(state.doubt);
  const found = current ? doubts.findIndex((doubt) => keyOf(doubt) === current) : -1;
  if (current) [place, state.doubt] = found < 0 ? [place - 1, null] : [found, state.doubt];
  const first = Math.max(0, Math.min(place - LISTED / 2, doubts.length - LISTED));
  list(doubts.slice(first, first + LISTED));
  setText($("doubt-count"), `${state.doubt ? `${(place + 1).toLocaleString()} of ` : ""}${doubts.length.toLocaleString()}`);
}

function showCaption() {
  $("caption").hidden = state.doubt?.frame !== state.frame;
  setText($("caption"), state.doubt?.what ?? "");
}

$("next-doubt").onclick = () => stepDoubt(1);
$("previous-doubt").onclick = () => stepDoubt(-1);
on("edits choice", show);
on("edits choice frame", showCaption);

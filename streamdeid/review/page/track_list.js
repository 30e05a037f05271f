// The tracks of this frame, and the same card as a menu where someone was clicked.
import { $, reusingList, revealCurrent } from "./dom.js";
import { on, state, trackOf } from "./store.js";
import { trackCard } from "./track_card.js";
import { toStage } from "./viewport.js";

const MENU_GAP_PX = 12;
const list = reusingList($("tracks"), (track) => track.id, trackCard);
let menu = null;

export function openMenu(point) {
  const track = trackOf(state.chosen.track), [x, y] = toStage(point);
  menu = { id: track.id, frame: state.frame, ...trackCard(track, "div") };
  $("menu").replaceChildren(menu.node);
  show();
  // Beside the point and never under it, or a double click could press Keep.
  const beside = (at, length, room) => Math.max(0, at + MENU_GAP_PX + length > room ? at - MENU_GAP_PX - length : at + MENU_GAP_PX);
  $("menu").style.left = `${beside(x, $("menu").offsetWidth, $("stage").clientWidth)}px`;
  $("menu").style.top = `${beside(y, $("menu").offsetHeight, $("stage").clientHeight)}px`;
}

function show() {
  const here = new Set(state.regions.map((region) => region.track));
  list(state.tracks.filter((track) => here.has(track.id)));
  if (menu && (menu.id !== state.chosen.track || menu.frame !== state.frame || !trackOf(menu.id))) menu = null;
  $("menu").hidden = !menu;
  menu?.update(trackOf(menu.id));
}

on("frame edits choice", show);
on("choice", () => revealCurrent($("tracks")));
on("view", () => {
  menu = null;
  $("menu").hidden = true;
});

// Zoom: which part of the video the picture shows. Points are [x, y], in the video's pixels unless named otherwise.
import { $ } from "./dom.js";
import { state, tell, video } from "./store.js";

const MOST_ZOOM = 16, STEP = 1.5;
const size = [video.width, video.height];
const stageSize = () => [$("stage").clientWidth, $("stage").clientHeight];
const middleOf = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];
let zoom = 1, centre = size.map((side) => side / 2);

export const scale = () => zoom * Math.min(...stageSize().map((side, axis) => side / size[axis]));
export const toStage = (point) => stageSize().map((side, axis) => (point[axis] - centre[axis]) * scale() + side / 2);

export function pointOf(event) {
  const { left, top } = $("stage").getBoundingClientRect(), onStage = [event.clientX - left, event.clientY - top];
  return stageSize().map((side, axis) => (onStage[axis] - side / 2) / scale() + centre[axis]);
}

function centreOn(point) {
  centre = size.map((side, axis) => {
    const half = side / zoom / 2;
    return Math.min(side - half, Math.max(half, point[axis]));
  });
  tell("view");
}

export const panBy = (shift) => centreOn(centre.map((value, axis) => value + shift[axis]));

function zoomAbout(factor, point) {
  const before = zoom;
  zoom = Math.min(MOST_ZOOM, Math.max(1, zoom * factor));
  centreOn(point.map((value, axis) => value + ((centre[axis] - value) * before) / zoom));
}

export const reveal = (corners) => centreOn(middleOf(corners));

export function zoomIn() {
  const chosen = state.regions.find((region) => region.track === state.chosen.track);
  zoomAbout(STEP, centre);
  if (chosen) reveal(chosen.box_px);
}
export const zoomOut = () => zoomAbout(1 / STEP, centre);
export const zoomToFit = () => zoomAbout(0, centre);

$("zoom-in").onclick = zoomIn;
$("zoom-out").onclick = zoomOut;
$("picture").addEventListener("wheel", (event) => {
  event.preventDefault();
  zoomAbout(STEP ** Math.max(-1, Math.min(1, -event.deltaY / 120)), pointOf(event));
}, { passive: false });
new ResizeObserver(() => centreOn(centre)).observe($("stage"));

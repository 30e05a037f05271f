// Drawing the frame, with each mask's outline, the boxes, and the place in doubt.
import { $, COLOURS, sharpContext } from "./dom.js";
import { cornersAt } from "./key_frames.js";
import { on, showsOldRender, state, trackOf, video } from "./store.js";
import { scale, toStage } from "./viewport.js";

const PAINT = "#181818b0", HANDLE_PX = 8, LABEL_PX = 17, DOUBT_MARGIN_PX = 6, CROWD = 5;
const FATES = { keep: " kept", mask: " masked", hide: "" };
let context;

export function pathOf(region) {
  const path = new Path2D();
  for (const ring of region.outlines) {
    ring.forEach(([x, y], index) => (index ? path.lineTo(x, y) : path.moveTo(x, y)));
    path.closePath();
  }
  return path;
}

function rectangleOf([left, top, right, bottom]) {
  const path = new Path2D();
  path.rect(left, top, right - left, bottom - top);
  return path;
}

// The path is in the video's pixels, and the line's width in the screen's.
function outline(path, colour, { fill, width = 1.5, dashes = [] }) {
  const onStage = new Path2D();
  onStage.addPath(path, new DOMMatrix([scale(), 0, 0, scale(), ...toStage([0, 0])]));
  if (fill && !state.imageRender) {
    context.fillStyle = fill;
    context.fill(onStage, "evenodd");
  }
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
  context.setLineDash(dashes);
  context.stroke(onStage);
}

function label(text, point, colour) {
  const [left, top] = toStage(point), y = Math.max(toStage([0, 0])[1], top - LABEL_PX);
  context.fillStyle = colour;
  context.fillRect(left, y, context.measureText(text).width + 8, LABEL_PX);
  context.fillStyle = "#000";
  context.fillText(text, left + 4, y + 13);
}

// Marks must not hide a face that is exposed. So the result has few, and in a crowd only some people are named.
function drawTracks() {
  const tracks = [...Map.groupBy(state.regions, (region) => region.track)];
  const interest = ([id, [{ fate }]]) => 2 * (id === state.chosen.track) + (fate === "keep");
  for (const track of tracks.sort((one, other) => interest(one) - interest(other))) {
    if (state.imageRender && !interest(track)) continue;
    const [id, regions] = track, width = id === state.chosen.track ? 3 : 1.5;
    for (const region of regions) {
      const colour = COLOURS[region.fate];
      outline(pathOf(region), colour, region.fate === "keep" ? { width, dashes: [6, 5] } : { width, fill: `${colour}30` });
    }
    if (tracks.length > CROWD && !interest(track)) continue;
    const points = regions.flatMap((region) => region.outlines.flat()), { fate } = regions[0];
    const corner = [0, 1].map((axis) => points.reduce((least, point) => Math.min(least, point[axis]), Infinity));
    if (points.length && trackOf(id)) label(trackOf(id).name + FATES[fate], corner, COLOURS[fate]);
  }
}

function drawBox(id, corners) {
  if (!corners) return;
  outline(rectangleOf(corners), COLOURS.box, { fill: PAINT, width: 2 });
  if (!id) return;
  label(`Box ${id}`, corners, COLOURS.box);
  if (id !== state.chosen.box) return;
  context.fillStyle = "#fff";
  for (const [across, down] of [[0, 1], [2, 1], [0, 3], [2, 3]]) {
    const [x, y] = toStage([corners[across], corners[down]]);
    context.fillRect(x - HANDLE_PX / 2, y - HANDLE_PX / 2, HANDLE_PX, HANDLE_PX);
  }
}

function drawDoubt({ box_px }) {
  const margin = DOUBT_MARGIN_PX / scale(), corners = box_px.map((value, side) => value + (side < 2 ? -margin : margin));
  outline(rectangleOf(corners), COLOURS.doubt, { width: 3, dashes: [10, 5] });
}

function draw() {
  context = sharpContext($("picture"));
  context.font = "bold 12px system-ui, sans-serif";
  if (!state.image) return;
  context.drawImage(state.image, ...toStage([0, 0]), video.width * scale(), video.height * scale());
  if (!showsOldRender()) { // the marks would promise what that picture lacks
    drawTracks();
    outline(pathOf({ outlines: video.zone_outlines }), COLOURS.box, { fill: PAINT, width: 2 });
    for (const box of state.boxes) if (box.id !== state.sketch?.id) drawBox(box.id, cornersAt(box, state.frame));
    if (state.sketch) drawBox(state.sketch.id, state.sketch.corners);
  }
  if (state.doubt?.frame === state.frame) drawDoubt(state.doubt);
}

on("frame edits choice view", draw);

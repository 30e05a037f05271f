// The pointer on the picture: a click chooses, and a drag draws, moves or resizes a box, or pans.
import { $, say } from "./dom.js";
import { addBox, changeBox } from "./edits.js";
import { cornersAt, withKeys } from "./key_frames.js";
import { pathOf } from "./picture.js";
import { showSide } from "./player.js";
import { boxOf, choose, lastFrame, showsOldRender, state, tell, video } from "./store.js";
import { pickTrack } from "./track_card.js";
import { openMenu } from "./track_list.js";
import { panBy, pointOf, scale } from "./viewport.js";

const SMALLEST_DRAG_PX = 4, GRIP_PX = 7; // on the screen
const SMALLEST_SIDE_PX = 2; // in the video
const CURSORS = { "0,1": "nwse", "2,3": "nwse", "1,2": "nesw", "0,3": "nesw", 0: "ew", 2: "ew", 1: "ns", 3: "ns" };
const size = [video.width, video.height];
const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);
const holds = (corners, point, margin = 0) =>
  point.every((value, axis) => value >= corners[axis] - margin && value <= corners[axis + 2] + margin);
let drag = null;

// Which of the chosen box's sides a drag from here would move: all four from its inside, and none from elsewhere.
function sidesAt(point) {
  const corners = cornersAt(boxOf(state.chosen.box), state.frame), grip = GRIP_PX / scale();
  if (!corners || !holds(corners, point, grip)) return [];
  const inward = (side) => (point[side % 2] - corners[side]) * (side < 2 ? 1 : -1);
  const near = [0, 1, 2, 3].filter((side) => inward(side) < Math.min(grip, (corners[(side % 2) + 2] - corners[side % 2]) / 4));
  return near.length ? near : [0, 1, 2, 3];
}

function draggedCorners(point) {
  const { from, sides, corners } = drag;
  const moved = corners.map((value, side) => value + (sides.includes(side) ? point[side % 2] - from[side % 2] : 0));
  const inside = (value, axis) => Math.min(size[axis], Math.max(0, value));
  const low = (axis) => Math.floor(inside(Math.min(moved[axis], moved[axis + 2]), axis));
  const high = (axis) => Math.ceil(inside(Math.max(moved[axis], moved[axis + 2]), axis));
  return [low(0), low(1), high(0), high(1)];
}

// The smallest thing there, so that a person in front of another can be reached.
function click(point) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  const regions = state.regions.filter((region) => context.isPointInPath(pathOf(region), ...point, "evenodd"));
  const boxes = state.boxes.map((box) => ({ box: box.id, box_px: cornersAt(box, state.frame) }));
  const there = [...regions, ...boxes.filter(({ box_px }) => box_px && holds(box_px, point))];
  const [found] = there.sort((one, other) => area(one.box_px) - area(other.box_px));
  if (found?.track === undefined) return choose({ box: found?.box });
  return pickTrack(found.track).then(() => openMenu(point));
}

async function finishBox({ id, corners }, frame) {
  if ([0, 1].some((axis) => corners[axis + 2] - corners[axis] < SMALLEST_SIDE_PX)) return;
  const key = [frame, ...corners];
  if (id) return changeBox(id, (box) => ({ key_frames: withKeys(box, [key]) }));
  // Until told otherwise a box lasts to the end: too long shows at once, and too short does not.
  choose({ box: await addBox({ first_frame: frame, last_frame: lastFrame, key_frames: [key] }) });
  say("The box lasts to the end. If what it covers moves, press Follow, or go to a later frame and drag the box there.");
}

export function cancelDrag() {
  drag = state.sketch = null;
  tell("view");
}

$("picture").onpointerdown = (event) => {
  const from = pointOf(event), isPan = event.shiftKey || event.button > 0, sides = sidesAt(from), { box } = state.chosen;
  if (!isPan && showsOldRender()) return showSide("original");
  $("picture").setPointerCapture(event.pointerId);
  const grabbed = sides.length ? { id: box, sides, corners: cornersAt(boxOf(box), state.frame) } : { sides: [2, 3], corners: [...from, ...from] };
  drag = { from, isPan, frame: state.frame, hasMoved: false, ...grabbed };
};

$("picture").onpointermove = (event) => {
  const point = pointOf(event);
  if (!drag) {
    const sides = sidesAt(point);
    $("picture").style.cursor = sides.length === 4 ? "move" : sides.length ? `${CURSORS[sides]}-resize` : "";
    return;
  }
  const back = drag.from.map((value, axis) => value - point[axis]);
  drag.hasMoved ||= Math.hypot(...back) * scale() >= SMALLEST_DRAG_PX;
  if (drag.isPan) return panBy(back);
  if (!drag.hasMoved) return;
  state.sketch = { id: drag.id, corners: draggedCorners(point) };
  tell("view");
};

$("picture").onpointerup = async () => {
  const ended = drag, { sketch } = state;
  drag = null;
  if (!ended || ended.isPan) return;
  if (!ended.hasMoved) return click(ended.from);
  await finishBox(sketch, ended.frame).finally(() => {
    if (state.sketch === sketch) state.sketch = null;
    tell("view");
  });
};
$("picture").onpointercancel = cancelDrag;
$("picture").oncontextmenu = (event) => event.preventDefault();

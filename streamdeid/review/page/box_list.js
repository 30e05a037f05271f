// The boxes, with their ends and key frames.
import { $, button, element, reusingList, revealCurrent, row, setText } from "./dom.js";
import { changeBox, edit } from "./edits.js";
import { follow, isFollowing, stopFollowing } from "./follow.js";
import { cornersAt } from "./key_frames.js";
import { go } from "./player.js";
import { boxOf, choose, lastFrame, on, state } from "./store.js";
import { span } from "./time.js";

function boxCard({ id }) {
  function pick() {
    choose({ box: id });
    if (!cornersAt(boxOf(id), state.frame)) go(boxOf(id).first_frame);
  }
  // To the box's own end, or from there on to the video's.
  const followTo = (end, limit) => follow(id, state.frame, boxOf(id)[end] === state.frame ? limit : boxOf(id)[end]);
  const changeHere = (change) => () => changeBox(id, change.bind(null, state.frame));

  const forward = button("", () => (isFollowing(id) ? stopFollowing() : followTo("last_frame", lastFrame)));
  const back = button("Follow back", () => followTo("first_frame", 0));
  const start = button("Start here", changeHere((frame, box) => ({ first_frame: frame, last_frame: Math.max(frame, box.last_frame) })));
  const end = button("End here", changeHere((frame, box) => ({ last_frame: frame, first_frame: Math.min(frame, box.first_frame) })));
  const unpin = button("Remove key frame", changeHere((frame, box) => ({ key_frames: box.key_frames.filter(([at]) => at !== frame) })));
  const remove = button("Delete", () => edit({ do: "box", id, box: null }));
  const note = element("span", { className: "note" }), name = button(`Box ${id}`, pick, { className: "name box" });
  const node = element("li", { className: "card" }, row("", name, note, remove), row("more", forward, back, start, end, unpin));

  function update(box) {
    const isHere = cornersAt(box, state.frame) !== null;
    node.ariaCurrent = String(state.chosen.box === id);
    setText(note, span(box));
    setText(forward, isFollowing(id) ? "Stop" : "Follow");
    forward.disabled = !isFollowing(id) && (!isHere || state.frame === lastFrame);
    back.disabled = isFollowing(id) || !isHere || state.frame === 0;
    unpin.hidden = box.key_frames.length < 2 || !box.key_frames.some(([frame]) => frame === state.frame);
  }
  return { node, update };
}

const list = reusingList($("boxes"), (box) => box.id, boxCard);
on("frame edits choice", () => list(state.boxes));
on("choice", () => revealCurrent($("boxes")));

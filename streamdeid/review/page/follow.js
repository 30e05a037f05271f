// Letting a box follow what is in it. The server does a few frames at a time, so that it can be watched and stopped.
import { say } from "./dom.js";
import { changeBox } from "./edits.js";
import { cornersAt, withKeys } from "./key_frames.js";
import { go } from "./player.js";
import { ask } from "./server.js";
import { boxOf, state, tell } from "./store.js";

let following = null;

export const isFollowing = (id) => following?.id === id;

export function stopFollowing() {
  following = null;
}

// `until` may come before `frame`. Gives whether it got there.
export async function follow(id, frame, until) {
  const mine = (following = { id }), keys = [[frame, ...cornersAt(boxOf(id), frame)]];
  let isLost = false, look = null; // how the object looked at first, against which drift shows
  say(`Box ${id} is following. Escape stops it.`);
  tell("choice");
  try {
    while (following === mine && !isLost && keys.at(-1)[0] !== until) {
      const [from, ...box_px] = keys.at(-1), answer = await ask("follow", { frame: from, until, box_px, look });
      keys.push(...answer.key_frames.slice(1));
      ({ is_lost: isLost, look } = answer);
      state.sketch = { id, corners: keys.at(-1).slice(1) };
      await go(keys.at(-1)[0]);
    }
    await changeBox(id, (box) => ({
      first_frame: Math.min(box.first_frame, keys.at(-1)[0]),
      last_frame: Math.max(box.last_frame, keys.at(-1)[0]),
      key_frames: withKeys(box, keys),
    }));
  } finally {
    if (following === mine) following = null;
    state.sketch = null;
    tell("choice");
  }
  const [way, end] = until > frame ? ["after", "End"] : ["before", "Start"];
  const lost = `lost its object ${way} this frame. If that has gone, press ${end} here. If not, step on, move the box and follow again`;
  say(`Box ${id} ${isLost ? lost : "has followed to here. Play it through to check"}.`, isLost);
  return keys.at(-1)[0] === until;
}

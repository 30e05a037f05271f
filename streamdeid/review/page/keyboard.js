// The keys. Space always plays or pauses; Enter presses the button that has the focus.
import { say } from "./dom.js";
import { stepDoubt } from "./doubt_list.js";
import { redo, save, undo } from "./edits.js";
import { stopFollowing } from "./follow.js";
import { cancelMute, markMute } from "./mute_list.js";
import { playOrPause, step } from "./player.js";
import { cancelDrag } from "./pointer.js";
import { choose } from "./store.js";
import { cancelJoin } from "./track_card.js";
import { zoomIn, zoomOut, zoomToFit } from "./viewport.js";

const SHIFT_FRAMES = 10;
const isTyping = (event) => event.target.type === "text";

function giveUp() {
  for (const cancel of [cancelDrag, cancelJoin, cancelMute, stopFollowing]) cancel();
  choose({});
  say("");
}

function actionFor({ key, shiftKey, ctrlKey, metaKey }) {
  const frames = shiftKey ? SHIFT_FRAMES : 1;
  const withControl = { z: shiftKey ? redo : undo, y: redo, s: save };
  const plain = {
    " ": playOrPause,
    arrowleft: () => step(-frames),
    arrowright: () => step(frames),
    n: () => stepDoubt(shiftKey ? -1 : 1),
    m: markMute,
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: zoomToFit,
    escape: giveUp,
  };
  return (ctrlKey || metaKey ? withControl : plain)[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = !isTyping(event) && !event.altKey && actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!(event.repeat && [playOrPause, markMute].includes(action))) action();
});
// A button is pressed when Space comes up.
addEventListener("keyup", (event) => {
  if (event.key === " " && !isTyping(event)) event.preventDefault();
});

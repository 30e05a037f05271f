// The stretches of sound to silence.
import { $, button, element, reusingList, row, say, setText } from "./dom.js";
import { edit } from "./edits.js";
import { go } from "./player.js";
import { on, state, video } from "./store.js";
import { clock, endOf, frameAt, startOf } from "./time.js";

const canMute = video.has_sound && video.keeps_sound;
let firstMark = null;

export function cancelMute() {
  firstMark = null;
  setText($("mute"), "Mute from here");
}

// Once where the stretch starts, and once where it ends. Playing goes on meanwhile.
export async function markMute() {
  if (!canMute) return;
  if (firstMark === null) {
    firstMark = state.frame;
    setText($("mute"), "Mute to here");
    return say(`Muting from ${clock(startOf(firstMark))}. Play or go to where it should end, and press Mute to here.`);
  }
  const stretch = [startOf(Math.min(firstMark, state.frame)), endOf(Math.max(firstMark, state.frame))];
  cancelMute();
  await edit({ do: "mute", add: [stretch.map((seconds) => Number(seconds.toFixed(3)))] });
  say(`Muted from ${stretch.map(clock).join(" to ")}. Press Sound and Play to check it.`);
}

function stretchCard(stretch) {
  const fields = ["Muted from", "Muted to"].map((ariaLabel, end) => {
    const field = element("input", { type: "text", ariaLabel, value: clock(stretch[end]) });
    field.onchange = () =>
      edit({ do: "mute", remove: [stretch], add: [stretch.with(end, field.value)] }).finally(() => (field.value = clock(stretch[end])));
    return field;
  });
  const buttons = [button("Go", () => go(frameAt(stretch[0]))), button("Unmute", () => edit({ do: "mute", remove: [stretch] }))];
  return { node: element("li", { className: "card" }, row("", fields[0], "to", fields[1], ...buttons)), update() {} };
}

const list = reusingList($("stretches"), String, stretchCard);
on("edits", () => list(state.mute));
$("mute").onclick = markMute;
$("mute").disabled = !canMute;
if (!canMute) $("stretches").dataset.empty = video.has_sound ? "The result has no sound at all." : "The original has no sound.";

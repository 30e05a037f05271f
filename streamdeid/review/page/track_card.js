// What can be done with one track: keep, hide, mask, split and join.
import { button, element, row, say, setText } from "./dom.js";
import { edit } from "./edits.js";
import { choose, state, trackOf, video } from "./store.js";
import { span } from "./time.js";

const ACTIONS = [
  ["keep", "Keep", "Leave as it is, for as long as the track lasts"],
  ["replace", "Hide", "Hide as the run does: with a stranger's face, or else a mask"],
  ["mask", "Mask", "Always a mask, and never a stranger's face"],
  ...(video.keeps_by_photo ? [["auto", "By photo", "Keep where it matches a photo given with --keep"]] : []),
];
const MASK_REASONS = {
  too_small: "it is too small to replace",
  too_turned: "it is turned too far to replace",
  hidden: "something is in front of it",
  too_similar: "the stranger looked too like the person",
  failed: "replacing it failed",
};
let joiningTo = null;

export function cancelJoin() {
  joiningTo = null;
}

// Chooses the track, or joins it to the one that is waiting for that.
export async function pickTrack(id) {
  const track = joiningTo;
  cancelJoin();
  if (track === null) return choose({ track: id });
  await edit({ do: "join", track, other: id });
  choose({ track });
  const { name, action } = trackOf(track);
  say(`Both are now ${name}, ${action === "keep" ? "who is kept visible" : "who is not kept. Press Keep if they may stay visible"}.`);
}

async function setAction(id, action) {
  await edit({ do: "action", track: id, action });
  const track = trackOf(id), advice = "Watch all of that, and press Split where the outline slides to someone else.";
  say(action === "keep" ? `${track.name} stays visible from ${span(track)}. ${advice}` : "");
}

function startJoin(id) {
  joiningTo = id;
  choose({});
  say(`Go to another track of ${trackOf(id).name}, and click it in the picture or the timeline. Escape gives up.`);
}

async function split(id) {
  await edit({ do: "split", track: id, frame: state.frame });
  const later = state.tracks.at(-1);
  choose({ track: later.id });
  say(`From here on this is ${later.name}.`);
}

export function trackCard({ id }, tag = "li") {
  const name = button("", () => pickTrack(id)), note = element("p", { className: "note more" });
  const actions = ACTIONS.map(([action, text, title]) => button(text, () => setAction(id, action), { title }));
  const splitter = button("Split here", () => split(id), { title: "Someone else is there from this frame on" });
  const joiner = button("Join to…", () => startJoin(id), { title: "Make one track of two that are the same person" });
  const node = element(tag, { className: "card" }, row("", name, ...actions), note, row("more", splitter, joiner));

  function update(track) {
    const region = state.regions.find((each) => each.track === id), reason = region?.kind === "faces" && MASK_REASONS[region.outcome];
    const pressed = track.action === "auto" && !video.keeps_by_photo ? "replace" : track.action;
    node.ariaCurrent = String(state.chosen.track === id);
    name.className = `name ${region?.fate}`;
    setText(name, track.name);
    setText(note, `${span(track)}.${reason && region.fate === "hide" ? ` The face is masked here, since ${reason}.` : ""}`);
    actions.forEach((each, index) => (each.ariaPressed = String(ACTIONS[index][0] === pressed)));
    splitter.disabled = state.frame <= track.first_frame;
  }
  return { node, update };
}

// Sending edits, and undo, redo and save. The server holds the edits, and answers each with how things now stand.
import { $, say, setText } from "./dom.js";
import { ask, inTurn } from "./server.js";
import { boxOf, on, state, tell } from "./store.js";

export function take(answer) {
  Object.assign(state, answer);
  if (answer.tracks) tell("edits");
  tell("jobs");
}

const send = (route, content = () => ({})) => inTurn(async () => take(await ask(route, content())));

export const edit = (content) => send("edit", () => content);

// `change` gives the parts to replace. It sees the box as it is once the edits before this one are in.
export function changeBox(id, change) {
  return send("edit", () => {
    if (!boxOf(id)) throw new Error("That box has been deleted.");
    const { first_frame, last_frame, key_frames } = { ...boxOf(id), ...change(boxOf(id)) };
    return { do: "box", id, box: { first_frame, last_frame, key_frames } };
  });
}

// Gives its id.
export async function addBox(box) {
  await edit({ do: "box", box });
  return state.boxes.at(-1).id;
}

export const undo = () => send("undo").then(() => say(""));
export const redo = () => send("redo").then(() => say(""));
export const save = () => send("save");

for (const [id, action] of Object.entries({ undo, redo, save })) $(id).onclick = action;
on("edits", () => {
  $("undo").disabled = !state.can_undo;
  $("redo").disabled = !state.can_redo;
  $("save").disabled = state.is_saved;
  setText($("save"), state.is_saved ? "Saved" : "Save");
});
addEventListener("beforeunload", (event) => {
  if (!state.is_saved) event.preventDefault();
});

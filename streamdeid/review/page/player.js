// Moving in time: loading the frame that is wanted, and playing.
import { $, element, setText } from "./dom.js";
import { ask } from "./server.js";
import { startSound } from "./sound.js";
import { lastFrame, on, state, tell, video } from "./store.js";
import { clock, endOf, frameAt, pauseFor, startOf } from "./time.js";

let wanted = 0, edition = 0, loaded = "", loading = null, playing = null, pauses = 0;
const wantedRender = () => (state.side === "result" ? state.render.number : 0);
const wish = () => `${wanted} ${wantedRender()} ${edition}`;

// One request at a time, always for the newest wish, so that scrubbing never builds a queue.
function show(frame) {
  $("scrubber").value = wanted = Math.min(lastFrame, Math.max(0, frame));
  return loaded === wish() ? loading : (loading ??= load());
}

async function load() {
  try {
    while (loaded !== wish()) {
      const asked = wish(), frame = wanted, imageRender = wantedRender(), pausesBefore = pauses;
      const isAtHand = state.image && state.frame === frame && state.imageRender === imageRender;
      const [image, { regions }] = await Promise.all([isAtHand ? state.image : imageOf(frame, imageRender), ask(`regions/${frame}`)]);
      if (pauses !== pausesBefore) continue;
      Object.assign(state, { frame, image, imageRender, regions });
      loaded = asked;
      tell("frame");
    }
  } finally {
    loading = null;
  }
}

async function imageOf(frame, render) {
  const image = element("img", { src: render ? `result/${frame}?render=${render}` : `original/${frame}` });
  await image.decode().catch(() => {
    throw new Error(`Frame ${frame} could not be loaded. Is streamdeid review still running?`);
  });
  return image;
}

// It stops on the frame that is showing, and not on one that is on its way: a click means what was seen.
export function pause() {
  if (!playing) return;
  playing.sound?.stop();
  playing = null;
  pauses += 1;
  setText($("play"), "Play");
  $("scrubber").value = wanted = state.frame;
}

export function go(frame) {
  pause();
  return show(frame);
}

export function step(frames) {
  pause();
  return show(wanted + frames);
}

export function showSide(side) {
  if (playing?.sound) pause();
  state.side = side;
  for (const each of ["original", "result"]) $(`show-${each}`).ariaPressed = String(each === side);
  return show(wanted);
}

export async function playOrPause() {
  if (playing) return pause();
  const mine = (playing = {});
  setText($("play"), "Pause");
  try {
    if (wanted === lastFrame) await show(0);
    await ($("sound").ariaPressed === "true" ? playWithSound(mine) : playEveryFrame(mine));
  } finally {
    if (playing === mine) pause();
  }
}

// Even if that is slower than life: one exposed frame is what the reviewer looks for.
async function playEveryFrame(mine) {
  while (playing === mine && wanted < lastFrame) {
    await Promise.all([pauseFor(Math.min(1, endOf(wanted) - startOf(wanted))), show(wanted + 1)]);
  }
}

async function playWithSound(mine) {
  const sound = (mine.sound = await startSound(state.side, startOf(wanted)));
  while (playing === mine && sound.seconds() < endOf(lastFrame)) {
    await Promise.all([pauseFor(0.02), show(frameAt(sound.seconds()))]);
  }
  sound.stop();
  if (playing === mine) await show(lastFrame);
}

$("play").onclick = playOrPause;
$("back").onclick = () => step(-1);
$("forward").onclick = () => step(1);
$("sound").disabled = !video.has_sound;
$("sound").onclick = () => {
  pause();
  $("sound").ariaPressed = String($("sound").ariaPressed !== "true");
};
for (const side of ["original", "result"]) $(`show-${side}`).onclick = () => showSide(side);
$("scrubber").max = lastFrame;
$("scrubber").oninput = () => go($("scrubber").valueAsNumber);
for (const id of ["stage", "scrubber", "tracks", "boxes"]) $(id).addEventListener("pointerdown", pause, true);
const timeline = video.first_frame_seconds ? " in the original" : "";
on("frame", () => setText($("place"), `${clock(startOf(state.frame))}${timeline}, frame ${state.frame} of ${lastFrame}`));
on("edits", () => {
  edition += 1; // the masks' outlines and colours are asked for again
  show(wanted);
});

// What the page knows, and who is told when it changes.
import { ask, complain } from "./server.js";

function failToLoad(error) {
  complain(error);
  throw error;
}

export const video = await ask("video").catch(failToLoad);
export const lastFrame = video.times_seconds.length - 1;

export const state = {
  ...(await ask("state").catch(failToLoad)), // tracks, boxes, mute, doubts, render, audit, and what can be undone
  frame: 0, // the one that `image` shows
  image: null,
  imageRender: 0, // the number of the render that `image` comes from, or 0 for the original
  regions: [], // the masks in that frame
  side: "original", // or "result"
  chosen: {}, // { track } or { box }, by id
  doubt: null, // the one being looked at
  sketch: null, // { id, corners } of a box that is being drawn, moved or followed
};

// The topics are "edits", "jobs", "frame", "choice" and "view".
const topics = new EventTarget();
export const on = (names, listener) => names.split(" ").forEach((name) => topics.addEventListener(name, () => listener()));
export const tell = (name) => topics.dispatchEvent(new Event(name));

export function choose(chosen) {
  state.chosen = chosen;
  tell("choice");
}

export const trackOf = (id) => state.tracks.find((track) => track.id === id);
export const boxOf = (id) => state.boxes.find((box) => box.id === id);

export const showsOldRender = () =>
  state.imageRender > 0 && !(state.render.is_current && state.imageRender === state.render.number);

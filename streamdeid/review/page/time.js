// Frames and seconds. Seconds count from the original's first frame, as --mute counts them.
import { lastFrame, video } from "./store.js";

const times = video.times_seconds;

export const startOf = (frame) => video.first_frame_seconds + times[frame];
export const endOf = (frame) =>
  frame < lastFrame ? startOf(frame + 1) : startOf(frame) + times[frame] - (times[frame - 1] ?? -1);

export function frameAt(seconds) {
  let low = 0, high = lastFrame;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (startOf(middle) <= seconds) low = middle; else high = middle - 1;
  }
  return low;
}

export function clock(seconds) {
  const hundredths = Math.round(seconds * 100);
  return `${Math.floor(hundredths / 6000)}:${((hundredths % 6000) / 100).toFixed(2).padStart(5, "0")}`;
}

export const span = ({ first_frame, last_frame }) => `${clock(startOf(first_frame))} to ${clock(endOf(last_frame))}`;
export const pauseFor = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

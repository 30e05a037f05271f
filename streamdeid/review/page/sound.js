// Playing the sound, which the server gives in pieces. In the original, the muted stretches are left out here.
import { request } from "./server.js";
import { state, video } from "./store.js";

const PIECE_SECONDS = video.sound_piece_seconds;
const pieceStart = (piece) => video.first_frame_seconds + piece * PIECE_SECONDS;
let context = null;

async function load(side, piece) {
  const buffer = await context.decodeAudioData(await (await request(`sound/${side}/${piece}`)).arrayBuffer());
  const sampleAt = (seconds) => Math.max(0, Math.round((seconds - pieceStart(piece)) * buffer.sampleRate));
  for (const [start, end] of side === "original" ? state.mute : []) buffer.getChannelData(0).fill(0, sampleAt(start), sampleAt(end));
  return buffer;
}

// Gives `seconds()`, which tells how far it has got and loads what comes next, and `stop()`.
export async function startSound(side, fromSeconds) {
  context ??= new AudioContext();
  let piece = Math.floor((fromSeconds - pieceStart(0)) / PIECE_SECONDS);
  const first = await load(side, piece), began = performance.now();
  const now = () => fromSeconds + (performance.now() - began) / 1000;
  const speaker = new GainNode(context);
  speaker.connect(context.destination);

  function schedule(buffer, number) {
    const node = new AudioBufferSourceNode(context, { buffer }), wait = pieceStart(number) - now();
    node.connect(speaker);
    node.start(context.currentTime + Math.max(0, wait), Math.max(0, -wait));
  }

  function seconds() {
    if (now() > pieceStart(piece + 0.5)) {
      const next = (piece += 1);
      load(side, next).then((buffer) => schedule(buffer, next));
    }
    return now();
  }
  schedule(first, piece);
  return { seconds, stop: () => speaker.disconnect() };
}

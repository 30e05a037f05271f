// Talking to `streamdeid review`. Whatever goes wrong ends up in the status line.
import { say } from "./dom.js";

export async function request(route, content) {
  const response = await fetch(route, content && { method: "POST", body: JSON.stringify(content) }).catch(() => {
    throw new Error("streamdeid review does not answer. Is it still running?");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const ask = async (route, content) => (await request(route, content)).json();

let latest = Promise.resolve();

// One step at a time, in order, so that a quick second click builds on the first.
export function inTurn(step) {
  const result = latest.then(step);
  latest = result.catch(() => {});
  return result;
}

export const complain = ({ message }) => say(message[0].toUpperCase() + message.slice(1), true);

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});

// Rendering and auditing, and saying truly whether their results have the latest changes.
import { $, say, setText } from "./dom.js";
import { save, take } from "./edits.js";
import { showSide } from "./player.js";
import { ask, inTurn } from "./server.js";
import { on, showsOldRender, state } from "./store.js";
import { pauseFor } from "./time.js";

const POLL_SECONDS = 0.4;
const runningJob = () => [state.render, state.audit].find((job) => job.state === "running");
let isBusy = false, wasCurrent = false;

async function run(route) {
  isBusy = true;
  showButtons();
  try {
    if (route) {
      await save();
      await ask(route, { case: $("case").value.trim() });
    }
    await watch();
  } finally {
    isBusy = false;
    showButtons();
  }
}

async function watch() {
  for (let said = ""; ; await pauseFor(POLL_SECONDS)) {
    await inTurn(async () => take(await ask("progress")));
    if (!runningJob()) break;
    if (said !== runningJob().message) say(`${(said = runningJob().message)}. You can go on working.`);
  }
  await inTurn(async () => take(await ask("state")));
  const failed = [state.render, state.audit].find((job) => job.state === "failed");
  if (failed) return say(failed.message, true);
  const lacking = state.render.is_current ? "" : "It lacks the changes that you made meanwhile, so render again. ";
  say(`${lacking}${state.render.message} ${state.audit.message}`);
}

function showButtons() {
  $("render").disabled = $("audit").disabled = isBusy;
  $("show-result").disabled = !state.render.number;
  setText($("show-result"), state.render.number && !state.render.is_current ? "Old result" : "Result");
}

function showVerdict() {
  const { result, is_current } = state.audit;
  $("verdict").hidden = !result;
  if (!result) return;
  $("verdict").className = is_current ? result.verdict : "";
  setText($("verdict-text"), is_current ? result.message : "This audit is of an older version. Run it again.");
}

function showBadge() {
  $("badge").className = showsOldRender() ? "stale" : "";
  const result = showsOldRender() ? "Old result, without your latest changes" : "Result";
  setText($("badge"), state.imageRender ? result : "Original, with real faces");
}

$("case").value = sessionStorage.getItem(`${location.pathname}case`) ?? "";
$("case").oninput = () => sessionStorage.setItem(`${location.pathname}case`, $("case").value);
$("render").onclick = () => run("render");
$("audit").onclick = () => run("audit");
on("jobs", () => {
  if (state.render.is_current !== wasCurrent) showSide(state.render.is_current ? "result" : "original");
  wasCurrent = state.render.is_current;
  showButtons();
  showVerdict();
});
on("jobs frame", showBadge);
if (runningJob()) run(); // the page was reloaded meanwhile

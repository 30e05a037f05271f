// The review page. Each module that is imported here sets up its own part of it.
import { $, say } from "./dom.js";
import { go } from "./player.js";
import { state, tell, video } from "./store.js";
import "./box_list.js";
import "./doubt_list.js";
import "./edits.js";
import "./jobs.js";
import "./keyboard.js";
import "./mute_list.js";
import "./picture.js";
import "./pointer.js";
import "./timeline.js";
import "./track_list.js";

$("name").textContent = $("name").title = video.name;
document.title = `Review: ${video.name}`;
say("This page shows the real faces. Go through the list on the right, click anyone who may stay visible, then render and audit.");
addEventListener("pagehide", () => sessionStorage.setItem(location.pathname, state.frame));
go(Number(sessionStorage.getItem(location.pathname)));
tell("edits");
tell("jobs");

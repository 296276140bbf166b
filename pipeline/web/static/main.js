// Asks facesieve what is new once a second, and tells each part of the page.

import { Refusal, get } from "./api.js";
import { showPresent } from "./appearances.js";
import { showCameras } from "./cameras.js";
import { $, element, setText } from "./dom.js";
import * as filters from "./filters.js";
import * as format from "./format.js";
import { History } from "./history.js";

const POLL_MS = 1000;

let history = new History();
let live = { cameras: [], notices: [] };
let complaint = null; // why the list could not be loaded

async function poll() {
  if (!document.hidden) await get("live").then(showLive, showOffline);
  setTimeout(poll, POLL_MS);
}

function showLive(news) {
  live = news;
  const up = live.cameras.filter((camera) => camera.state === "up").length;
  const all = live.cameras.length;
  if (!all) showStatus("", "Stored results");
  else if (up === all) showStatus("good", `${format.count(all, "camera")} live`);
  else showStatus(up ? "wary" : "bad", `${up} of ${format.count(all, "camera")} live`);
  showCameras(live.cameras);
  showPresent(live.cameras.flatMap((camera) => camera.faces.map((face) => face.id)));
  showNotices();
  follow();
}

// An old picture must not pass for a live one.
function showOffline() {
  showStatus("bad", "No connection; trying again");
  showCameras(live.cameras.map((camera) => ({ ...camera, state: "offline", problem: null, frame_age_s: null, preview: null })));
  showPresent([]);
}

function showStatus(tone, text) {
  $("#status").dataset.tone = tone;
  setText($("#status"), text);
}

function showNotices() {
  const notices = [...live.notices, complaint].filter(Boolean);
  if (notices.join("") === $("#notices").textContent) return;
  $("#notices").replaceChildren(...notices.map((text) => element("p", { className: "notice", textContent: text })));
}

async function reporting(loading) {
  try {
    await loading;
    complaint = null;
  } catch (error) {
    complaint = error instanceof Refusal ? error.message : "The appearances could not be loaded; trying again.";
  }
  showNotices();
}

const follow = () => reporting(history.follow(live.revision, live.cameras.map((camera) => camera.name)));

filters.onChange(() => {
  history.isReplaced = true;
  history = new History();
  follow();
});
$("#newer").onclick = () => {
  scrollTo(0, 0);
  follow();
};
$("#older").onclick = () => reporting(history.extend());
new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && $("#older").click(), {
  rootMargin: "400px",
}).observe($("#older"));
poll();

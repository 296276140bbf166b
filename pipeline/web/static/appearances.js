// The snapshots, under a heading for each day or file, and the details of one.

import { address } from "./api.js";
import { $, element, fromTemplate, setChildren, setText } from "./dom.js";
import * as format from "./format.js";

let tiles = new Map();
let present = new Set();

export function showAppearances(appearances) {
  tiles = new Map(appearances.map(({ id }) => [id, tiles.get(id) ?? new Tile()]));
  const nodes = [];
  let group;
  for (const appearance of appearances) {
    const title = appearance.time === null ? `${appearance.source} (time unknown)` : format.day(appearance.time);
    if (title !== group) nodes.push(element("h3", { textContent: (group = title) }));
    nodes.push(tiles.get(appearance.id).show(appearance));
  }
  setChildren($("#appearances"), nodes);
}

export function showPresent(ids) {
  const changed = [...present, ...ids];
  present = new Set(ids);
  for (const id of changed) tiles.get(id)?.showTag();
}

class Tile {
  node = fromTemplate("#appearance");

  constructor() {
    this.node.onclick = () => showDetails(this.appearance);
  }

  show(appearance) {
    const { time, offset, source, file, zones, ended, duration_s: duration } = (this.appearance = appearance);
    showSnapshot($("img", this.node), appearance);
    setText($("b", this.node), time === null ? format.offset(offset) : format.clock(time));
    setText($(".lasted", this.node), ended ? format.duration(duration) : "");
    setText($(".where", this.node), [file ? source.split("/").pop() : source, ...zones].join(" · "));
    this.showTag();
    return this.node;
  }

  showTag() {
    const { id, moved } = this.appearance;
    this.node.classList.toggle("present", present.has(id));
    setText($(".tag", this.node), present.has(id) ? "In view" : moved ? "" : "Never moved");
  }
}

function showSnapshot(image, { id, snapshot }) {
  const wanted = address("snapshot", { id, version: snapshot });
  if (image.getAttribute("src") === wanted) return;
  image.hidden = !snapshot;
  image.onerror = () => (image.hidden = true);
  if (snapshot) image.src = wanted;
  else image.removeAttribute("src");
}

function showDetails(appearance) {
  const { id, source, file, time, offset, zones, score, moved, ended, duration_s: duration } = appearance;
  const facts = {
    Start: time !== null && format.moment(time),
    "In the file": file && format.offset(offset),
    Lasted: ended ? format.duration(duration) : "still in view",
    Zones: zones.join(", "),
    Moved: !moved && "never, so it may be a poster",
    Score: score.toFixed(4),
    Id: id,
  };
  const rows = Object.entries(facts).filter(([, fact]) => fact);
  $("#details h2").textContent = source;
  $("#details dl").replaceChildren(
    ...rows.flatMap(([name, fact]) => [element("dt", { textContent: name }), element("dd", { textContent: fact })]),
  );
  showSnapshot($("#details img"), appearance);
  $("#details").showModal();
}

$("#details").onclick = (event) => {
  const { left, right, top, bottom } = $("#details").getBoundingClientRect();
  const inside = left <= event.x && event.x <= right && top <= event.y && event.y <= bottom;
  if (event.target === $("#details") && !inside) $("#details").close();
};

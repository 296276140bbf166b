// Keeps the list and the timeline in step with the filters and the store.

import { Refusal, get } from "./api.js";
import { showAppearances } from "./appearances.js";
import { $, setText } from "./dom.js";
import * as filters from "./filters.js";
import { loadTimeline, showTimeline } from "./timeline.js";

const REST = 10; // after counting, wait this many times as long: a big store is not kept busy
const LONGEST_REST_MS = 4000;
const REDRAW_MS = 60_000; // time passes though nothing is stored: "Today", "Last hour"

export class History {
  filters = filters.current();
  appearances = [];
  listed = new Freshness();
  counted = new Freshness();
  countAfter = 0;

  // Call now and then. An answer is dropped if the filters have changed while it was on its way.
  async follow(revision, cameraNames) {
    // The list holds still while the user reads further down.
    const isReading = this.appearances.length > 0 && $("#appearances").getBoundingClientRect().top < 0;
    $("#newer").hidden = !(isReading && revision !== this.listed.revision);
    await Promise.all([
      !isReading && this.listed.renew(revision, () => this.list()),
      performance.now() >= this.countAfter && this.counted.renew(revision, () => this.count(cameraNames)),
    ]);
  }

  async list(before = []) {
    const { appearances, more } = await get("appearances", { ...this.filters, after: before.at(-1)?.id });
    if (this.isReplaced) return;
    showAppearances((this.appearances = [...before, ...appearances]));
    $("#older").hidden = !more;
    $("#empty").hidden = this.appearances.length > 0;
    setText($("#empty"), filters.isFiltered() ? "No appearance matches these filters." : "No face has been seen yet.");
  }

  // If the last one shown has been deleted, there is nowhere to go on from but the start.
  extend() {
    return this.list(this.appearances).catch((error) => (error instanceof Refusal ? this.list() : Promise.reject(error)));
  }

  async count(cameraNames) {
    const began = performance.now();
    const summary = await get("summary", this.filters);
    const timeline = await loadTimeline(this.filters, summary);
    this.countAfter = performance.now() + Math.min((performance.now() - began) * REST, LONGEST_REST_MS);
    if (this.isReplaced) return;
    filters.offer("source", [...new Set([...cameraNames, ...summary.sources])]);
    filters.offer("zone", summary.zones);
    setText($("#total"), summary.total.toLocaleString());
    showTimeline(timeline);
  }
}

// Which revision of the store one part of the page shows.
class Freshness {
  async renew(revision, load) {
    if (this.isLoading || (revision === this.revision && performance.now() < this.expires)) return;
    this.isLoading = true;
    try {
      await load();
      [this.revision, this.expires] = [revision, performance.now() + REDRAW_MS];
    } finally {
      this.isLoading = false;
    }
  }
}

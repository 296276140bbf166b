// How many appearances started when. Choosing a bar narrows the filter to its stretch.

import { get } from "./api.js";
import { $, element, percent, place } from "./dom.js";
import { zoomTo } from "./filters.js";
import * as format from "./format.js";

const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const STEPS = [
  ...[1, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((count) => count * unit)),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
];
const [BAR_PX, TICK_PX, MAX_BARS] = [11, 95, 120];

export async function loadTimeline(filters, { clock, span }) {
  if (!span) return null;
  const bars = Math.min($("#history").clientWidth / BAR_PX, MAX_BARS);
  const edges = cut(span, bars, clock);
  const inSpan = edges.map((edge) => Math.min(Math.max(edge, span[0]), span[1]));
  const { counts } = await get("timeline", { ...filters, edge: inSpan });
  return { clock, edges, counts };
}

// Round moments around a span. Hours and days are the user's own, summer time and all.
function cut([start, end], parts, clock) {
  const least = (end - start) / parts;
  const step = STEPS.find((step) => step >= least) ?? Math.ceil(least / DAY) * DAY;
  const isLocal = clock === "time" && step >= HOUR;
  const [toRound, fromRound] = isLocal ? [format.toLocal, format.fromLocal] : [Number, Number];
  let round = Math.floor(toRound(start) / step) * step;
  const edges = [fromRound(round)];
  while (edges.length < 2 || edges.at(-1) < end) {
    const edge = fromRound((round += step));
    if (edge > edges.at(-1)) edges.push(edge);
  }
  return edges;
}

export function showTimeline(timeline) {
  $("#timeline").hidden = !timeline;
  if (!timeline) return;
  const focused = [...$("#bars").children].indexOf(document.activeElement);
  $("#bars").replaceChildren(...timeline.counts.map((_, index) => bar(timeline, index)));
  $("#bars").children[focused]?.focus({ preventScroll: true });
  $("#ticks").replaceChildren(...ticks(timeline));
}

function bar({ clock, edges, counts }, index) {
  const [since, until] = edges.slice(index, index + 2);
  const words = clock === "time" ? format.moment : format.offset;
  const title = `${format.count(counts[index], "appearance")} from ${words(since)} to ${words(until)}`;
  const node = element("button", { title, disabled: !counts[index], onclick: () => zoomTo(clock, since, until) });
  node.style.setProperty("--share", percent(counts[index] / Math.max(1, ...counts)));
  return node;
}

function ticks({ clock, edges }) {
  const [start, end] = [edges[0], edges.at(-1)];
  const room = $("#ticks").clientWidth / TICK_PX;
  const words = clock === "time" ? wordsFor((end - start) / room) : format.offset;
  const share = (moment) => (moment - start) / (end - start);
  const fitting = cut([start, end], room, clock).filter((at) => at >= start && (1 - share(at)) * room > 0.8);
  return fitting.map((at) => place(element("span", { textContent: words(at) }), [share(at), 0]));
}

function wordsFor(gap) {
  if (gap > 31 * DAY) return format.month;
  if (gap <= 30) return format.clock;
  return (time) => (format.toLocal(time) % DAY ? format.minute(time) : format.date(time));
}

// The filters live in the address, so that Back, a reload and a shared link all keep them.

import { query } from "./api.js";
import { $, element } from "./dom.js";
import * as format from "./format.js";

const NO_RANGE = { last: null, since: null, until: null, since_offset: null, until_offset: null };

const form = $("#filters");
const fields = form.elements;
const offered = { source: [], zone: [] };

export const current = () => Object.fromEntries(new URLSearchParams(location.search));

export const isFiltered = () => ["source", "zone", ...Object.keys(NO_RANGE)].some((name) => name in current());

export const onChange = (listener) => addEventListener("popstate", listener);

export function zoomTo(clock, since, until) {
  const range = clock === "time" ? { since, until } : { since_offset: since, until_offset: until };
  go({ ...current(), ...NO_RANGE, ...range });
}

// Rebuilding a list would close it under the user's finger, so only a real change does.
export function offer(name, values) {
  if (String(values) === String(offered[name])) return;
  offered[name] = values;
  showChoices(name);
}

function go(values) {
  history.pushState(null, "", `./?${query(values)}`.replace(/\?$/, ""));
  dispatchEvent(new PopStateEvent("popstate"));
}

function showChoices(name) {
  const chosen = current()[name] ?? "";
  const choices = document.createDocumentFragment();
  for (const value of new Set(["", ...offered[name], chosen])) {
    choices.append(element("option", { value, textContent: value || `All ${name}s` }));
  }
  fields[name].replaceChildren(choices);
  fields[name].value = chosen;
  fields[name].hidden = fields[name].length === 1;
}

function showChosen(name) {
  fields[name].value = current()[name] ?? "";
  if (fields[name].selectedIndex < 0) showChoices(name); // a link may name one that is not offered
}

function showFilters() {
  const { last, since, until, since_offset: from, until_offset: to } = current();
  showChosen("source");
  showChosen("zone");
  fields.last.value = since || until ? "between" : to ? "offsets" : (last ?? "");
  $("#offsets").textContent = `${format.offset(from ?? 0)} to ${format.offset(to ?? 0)}`;
  $("#offsets").hidden = !to;
  $("#between").hidden = !(since || until);
  showTime(fields.since, since);
  showTime(fields.until, until);
  $("[type=reset]", form).hidden = !isFiltered();
}

// A field that is being typed in is left alone. Its number counts local time as if it were UTC.
function showTime(field, time) {
  if (field !== document.activeElement) field.valueAsNumber = time ? format.toLocal(Math.floor(time)) * 1000 : NaN;
}

const timeIn = (field) => (field.value ? new Date(field.value) / 1000 : null);

form.onchange = ({ target: { name, value } }) => {
  if (name === "source") go({ ...current(), source: value, since_offset: null, until_offset: null });
  else if (name === "zone") go({ ...current(), zone: value });
  else if (name !== "last") zoomTo("time", timeIn(fields.since), timeIn(fields.until));
  else if (value === "between") $("#between").hidden = false;
  else go({ ...current(), ...NO_RANGE, last: value });
};
form.onreset = (event) => {
  event.preventDefault();
  go({});
};
onChange(showFilters);
showFilters();

// Zones and ignored areas: drawn over a picture, and written as TOML.
// An area is {kind: "zone" or "ignored", name, corners: [[x, y], ...]}, in fractions of the picture.

import { element, place } from "./dom.js";

export function areasOf({ zones, ignore }) {
  return structuredClone([
    ...Object.entries(zones).map(([name, corners]) => ({ kind: "zone", name, corners })),
    ...ignore.map((corners) => ({ kind: "ignored", name: "ignored", corners })),
  ]);
}

export function drawAreas(layer, areas) {
  const drawing = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" });
  drawing.append(...areas.map((area) => svg("polygon", { class: area.kind, points: area.corners.join(" ") })));
  layer.replaceChildren(drawing, ...areas.filter((area) => area.corners.length > 2).map(label));
}

function svg(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

function label({ kind, name, corners }) {
  const topLeft = corners.reduce((a, b) => (a[0] + a[1] <= b[0] + b[1] ? a : b));
  return place(element("span", { className: kind, textContent: name }), topLeft);
}

// Keys and no table: the user's file has the camera's table already, and TOML allows it only once.
export function toToml(camera, areas) {
  const ofKind = (kind) => areas.filter((area) => area.kind === kind);
  const zones = ofKind("zone").map((area) => `zones.${key(area.name)} = ${polygon(area)}`);
  const ignored = ofKind("ignored").map((area) => `  ${polygon(area)},`);
  return [
    `# Put these under [cameras.${key(camera)}],`,
    "# in place of its zones and ignore.",
    ...(zones.length ? zones : ["zones = {}"]), // or those at the top of the file would apply
    ...(ignored.length ? ["ignore = [", ...ignored, "]"] : ["ignore = []"]),
    "",
  ].join("\n");
}

const polygon = ({ corners }) => JSON.stringify(corners).replaceAll(",", ", ");

// A JSON string is a TOML string, but for DEL.
const key = (name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name).replaceAll("\x7f", "\\u007f"));

// Drawing zones and ignored areas on a camera's picture. Nothing is sent: the user copies the result.

import { areasOf, drawAreas, toToml } from "./areas.js";
import { $, element, place } from "./dom.js";

const [MAX_CORNERS, MAX_IGNORED, MAX_NAME] = [200, 100, 100]; // what the config file takes
const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NUDGE = 0.005;

const dialog = $("#editor");
const frame = $(".frame", dialog);
const drafts = new Map(); // so that closing the editor loses no work

let cameraName;
let areas;
let drawing; // the area that is gaining corners, which is the last one

export function edit(camera, picture) {
  const configured = JSON.stringify([camera.name, camera.zones, camera.ignore]);
  if (!drafts.has(configured)) drafts.set(configured, areasOf(camera));
  [cameraName, areas] = [camera.name, drafts.get(configured)];
  $("h2", dialog).textContent = `Zones of ${cameraName}`;
  $("img", frame).src = picture;
  dialog.style.setProperty("--ratio", camera.size[0] / camera.size[1]);
  showAll();
  dialog.showModal();
}

function begin(kind) {
  drawing = { kind, name: kind === "zone" ? unusedName() : "ignored", corners: [] };
  areas.push(drawing);
  showAll();
}

function unusedName() {
  let number = 1;
  while (areas.some((area) => area.name === `zone-${number}`)) number++;
  return `zone-${number}`;
}

function addCorner(event) {
  // The second half of a double click adds nothing.
  const corner = pointed(event);
  if (String(corner) !== String(drawing.corners.at(-1))) drawing.corners.push(corner);
  if (drawing.corners.length === MAX_CORNERS) finish();
  else showAll();
}

function undo() {
  if (drawing.corners.pop()) showAll();
  else finish();
}

function finish() {
  if (drawing?.corners.length < 3) areas.pop();
  drawing = null;
  showAll();
}

function remove(area) {
  areas.splice(areas.indexOf(area), 1);
  if (area === drawing) drawing = null;
  showAll();
}

function pointed({ clientX, clientY }) {
  const { left, top, width, height } = frame.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map(inPicture);
}

const inPicture = (fraction) => Math.round(Math.min(Math.max(fraction, 0), 1) * 1000) / 1000;

function showAll() {
  dialog.classList.toggle("drawing", Boolean(drawing));
  $("#add-zone").hidden = $("#add-ignored").hidden = Boolean(drawing);
  $("#add-ignored").disabled = areas.filter((area) => area.kind === "ignored").length >= MAX_IGNORED;
  $("#finish").hidden = $("#undo").hidden = !drawing;
  $("#finish").disabled = drawing?.corners.length < 3;
  $("#area-list").replaceChildren(...areas.map(row));
  $(".corners", frame).replaceChildren(...areas.flatMap((area) => area.corners.map((_, index) => handle(area, index))));
  showResult();
}

function showResult() {
  drawAreas($(".areas", frame), areas);
  const problem = namingProblem();
  $("#toml").value = problem ? "" : toToml(cameraName, areas.filter((area) => area.corners.length > 2));
  $("#copy").disabled = Boolean(problem);
  $("#copy").textContent = "Copy for the config file";
  $("#hint").textContent = problem ?? hint();
}

function namingProblem() {
  const names = areas.filter((area) => area.kind === "zone").map((area) => area.name);
  if (names.includes("")) return "Each zone needs a name.";
  return new Set(names).size < names.length ? "Two zones have the same name." : null;
}

function hint() {
  if (drawing) return "Click each corner in turn, and then the first one again.";
  if (!areas.length) return "Events name the zones that a face was in. An ignored area is never searched.";
  return "Drag a corner to move it. Nothing changes until you paste these lines into the config file.";
}

function row(area) {
  const node = element("li", { className: area.kind });
  const name = area.kind === "zone" ? nameField(area) : element("span", { textContent: "Ignored area" });
  node.append(name, element("button", { className: "quiet", textContent: "Remove", onclick: () => remove(area) }));
  return node;
}

function nameField(area) {
  const field = element("input", { value: area.name, required: true, maxLength: MAX_NAME, ariaLabel: "The zone's name" });
  field.oninput = () => {
    area.name = field.value.replace(/\p{Cc}/gu, " ").trim();
    showResult();
  };
  return field;
}

function handle(area, index) {
  const node = element("button", { className: `corner ${area.kind}`, ariaLabel: `Corner ${index + 1} of ${area.name}` });
  if (!drawing) makeMovable(node, area.corners, index);
  else if (area === drawing && index === 0 && area.corners.length > 2) node.classList.add("closes");
  return place(node, area.corners[index]);
}

function makeMovable(node, corners, index) {
  const moveTo = (corner) => {
    place(node, (corners[index] = corner));
    showResult();
  };
  node.onpointerdown = (event) => node.setPointerCapture(event.pointerId);
  node.onpointermove = (event) => {
    if (node.hasPointerCapture(event.pointerId)) moveTo(pointed(event));
  };
  node.onkeydown = (event) => {
    if (!NUDGES[event.key]) return;
    event.preventDefault();
    moveTo(corners[index].map((value, axis) => inPicture(value + NUDGES[event.key][axis] * NUDGE)));
  };
}

function copy() {
  // navigator.clipboard is missing over plain HTTP, which is how a phone reaches the page.
  $("#toml").select();
  if (document.execCommand("copy")) $("#copy").textContent = "Copied";
}

frame.onclick = (event) => {
  if (event.target.matches(".closes")) finish();
  else if (drawing) addCorner(event);
};
$("#add-zone").onclick = () => begin("zone");
$("#add-ignored").onclick = () => begin("ignored");
$("#finish").onclick = dialog.onclose = finish;
$("#undo").onclick = undo;
$("#copy").onclick = copy;

// A card for each camera: its latest picture, its faces and zones, and its health.

import { address } from "./api.js";
import { areasOf, drawAreas } from "./areas.js";
import { $, element, fromTemplate, percent, place, setChildren, setText } from "./dom.js";
import { edit } from "./editor.js";
import * as format from "./format.js";

const STATES = {
  up: { tone: "good", words: "Live" },
  connecting: { tone: "wary", words: "Connecting" },
  down: { tone: "bad", words: "Down" },
  refused: { tone: "bad", words: "Wrong password" },
  silent: { tone: "bad", words: "Silent" },
  offline: { tone: "", words: "Unknown" },
};

let cards = new Map();

export function showCameras(cameras) {
  cards = new Map(cameras.map(({ name }) => [name, cards.get(name) ?? new Card(name)]));
  $("#live").hidden = !cameras.length;
  setChildren($("#cameras"), [...cards.values()].map((card) => card.node));
  const inView = [...cards.values()].map((card) => isInView(card.node)); // one layout for all
  cameras.forEach((camera, index) => cards.get(camera.name).show(camera, inView[index]));
}

function isInView(node) {
  const { top, bottom, left, right } = node.getBoundingClientRect();
  return bottom > 0 && right > 0 && top < innerHeight && left < innerWidth;
}

class Card {
  node = fromTemplate("#camera");
  image = $("img", this.node);

  constructor(name) {
    $("h3", this.node).textContent = $("h3", this.node).title = name;
    $("button", this.node).onclick = () => edit(this.camera, this.pictureAddress());
    // Boxes move when their picture arrives, not before it.
    this.image.onload = () => {
      this.image.hidden = false;
      this.showFaces();
    };
  }

  show(camera, inView) {
    this.camera = camera;
    this.showHealth();
    this.showAreas();
    $("button", this.node).disabled = camera.preview === null;
    if (camera.size) this.node.style.setProperty("--ratio", camera.size[0] / camera.size[1]);
    if (inView && camera.preview !== null && this.image.complete) this.showPicture();
  }

  showHealth() {
    const { state, problem, faces, size, frame_age_s: age } = this.camera;
    const sight = state === "up" && (faces.length ? format.count(faces.length, "face") : size?.join("×"));
    const lastFrame = age !== null && `Last frame ${format.duration(age)} ago`;
    this.node.dataset.tone = STATES[state].tone;
    setText($(".state", this.node), [STATES[state].words, sight].filter(Boolean).join(" · "));
    setText($(".problem", this.node), [problem, lastFrame].filter(Boolean).join("\n"));
    $(".problem", this.node).hidden = state === "up";
  }

  showAreas() {
    const areas = areasOf(this.camera);
    if (JSON.stringify(areas) !== this.drawnAreas) drawAreas($(".areas", this.node), areas);
    this.drawnAreas = JSON.stringify(areas);
  }

  pictureAddress() {
    return address("preview", { camera: this.camera.name, version: this.camera.preview });
  }

  showPicture() {
    const wanted = this.pictureAddress();
    this.pictured = this.camera;
    if (this.image.getAttribute("src") === wanted && this.image.naturalWidth) this.showFaces();
    else this.image.src = wanted;
  }

  showFaces() {
    const { faces, size } = this.pictured;
    $(".faces", this.node).replaceChildren(...faces.map((face) => outline(face.box, size)));
  }
}

function outline([x, y, width, height], [pictureWidth, pictureHeight]) {
  const node = element("div", { className: "face" });
  Object.assign(node.style, { width: percent(width / pictureWidth), height: percent(height / pictureHeight) });
  return place(node, [x / pictureWidth, y / pictureHeight]);
}

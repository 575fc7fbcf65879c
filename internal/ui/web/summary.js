// @ts-check
// The totals at the head of the page, and what the page cannot show.

/** @import {Entry, Figure, Scene} from "./types.js" */
import { byId, el, update } from "./dom.js";
import { mark, message, meter, step } from "./widgets.js";

/** @param {Scene} scene */
export function drawSummary(scene) {
  update(byId("figures"), scene.figures, figure);
  update(byId("gaps"), scene.gaps ?? [], gap);
}

/** @param {Figure} of */
function figure(of) {
  return el("div", { class: "figure" },
    el("span", { class: "label" }, of.label),
    el("strong", {}, of.value, mark(of.level)),
    meter(of.meter) || el("span", { class: "quiet" }, of.note));
}

/** @param {Entry} of */
function gap(of) {
  return el("div", { class: "gap" },
    mark(of.level),
    el("p", {}, el("strong", {}, of.title), " ", el("span", { class: "quiet" }, message(of.text ?? ""))),
    of.steps?.map((next) => step(next, false)));
}

// @ts-check
// The small pieces that every part of the page uses: a level's mark, a meter, and a command.

/** @import {Level, Meter, Step} from "./types.js" */
import { el } from "./dom.js";

export const BUSY = 2;

/** Each level has a word and a sign, so that none is told by colour alone. */
export const levels = [
  { name: "fine", sign: "" },
  { name: "unknown", sign: "?" },
  { name: "busy", sign: "›" },
  { name: "warning", sign: "!" },
  { name: "fault", sign: "×" },
];

/** @param {Level} level */
export function mark(level) {
  const { name, sign } = levels[level];
  return level > 0 && el("span", { class: `mark ${name}`, role: "img", "aria-label": name }, sign);
}

/** @param {Meter | undefined} of */
export function meter(of) {
  return of && el("div", { class: "meter" },
    el("progress", { value: of.done, max: of.total, "aria-hidden": "true" }),
    el("span", {}, of.text));
}

/**
 * Sets what a message has between backticks as code. It gets no copy button: anyone may have written it.
 * @param {string} text
 */
export function message(text) {
  return text.split(/`([^`]+)`/).map((piece, i) => (i % 2 ? el("code", {}, piece) : piece));
}

const COPIED_MS = 1500;

/**
 * @param {Step} next
 * @param {boolean} titled
 */
export function step(next, titled) {
  // A line breaks before a flag, and not within it.
  const code = el("code", {}, next.command.split(/( )(?=-)/).map((piece) => (piece === " " ? piece : el("span", {}, piece))));
  const button = el("button", { "data-focus": next.command, title: next.title, "aria-live": "polite", click: copy }, "Copy");
  async function copy() {
    try {
      await navigator.clipboard.writeText(next.command);
      button.textContent = "Copied";
    } catch {
      getSelection()?.selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
  }
  return el("div", { class: "step", role: "group", "aria-label": next.title },
    titled && el("span", { class: "quiet" }, next.title),
    el("div", { class: "command" }, code, button));
}

// @ts-check
// One host, drawn as its NUMA nodes with their cores and disks, and the details of its chosen part.

/** @import {Domain, Host, Part} from "./types.js" */
/** @typedef {(part: Part, look: string, ...children: import("./dom.js").Child[]) => HTMLElement} Button */
import { classes, el } from "./dom.js";
import { BUSY, levels, mark, message, step } from "./widgets.js";

/** The letters of `stowage cores describe`. @type {Record<string, string>} */
const POOL_LETTERS = { exclusive: "e", "exclusive-non-isolcpus": "n", shared: "s", storage: "d", infra: "i" };
const MAX_REMARKS = 3;

/**
 * The host itself, then its disks, daemons and cores.
 * @param {Host} host
 * @returns {Part[]}
 */
export function partsOf(host) {
  const domains = host.domains ?? [];
  return [host, ...domains.flatMap((d) => d.disks ?? []), ...(host.daemons ?? []), ...domains.flatMap((d) => d.cores ?? [])];
}

/**
 * @param {Host} host
 * @param {string | undefined} chosenKey
 * @param {(key: string) => void} choose
 */
export function hostCard(host, chosenKey, choose) {
  const parts = partsOf(host);
  const chosen = parts.find((part) => part.key === chosenKey);

  /** @type {Button} */
  const button = (part, look, ...children) => {
    const label = [part.name, part.kind === part.use ? "" : part.kind, part.use, part.note, part.remarks?.[0]].filter(Boolean).join(", ");
    const linked = chosen?.linked?.includes(part.key);
    const missed = host.matches && part !== host && !linked && !host.matches.includes(part.key);
    return el("button", {
      class: classes(look, part.kind, levels[part.level].name, linked && "linked", missed && "faded"),
      title: label, "aria-label": part.level ? `${levels[part.level].name}: ${label}` : label, "aria-expanded": String(part === chosen),
      tabindex: -1, "data-focus": `${host.name} ${part.key}`, click: () => choose(part.key),
    }, ...children);
  };

  return el("article", { class: `host ${levels[host.worst].name}`, "data-host": host.name },
    el("div", { role: "toolbar", "aria-label": host.name },
      el("header", {},
        el("h3", {}, button(host, "title", mark(host.worst), host.name)),
        host.use && el("span", { class: `state ${levels[host.level].name}` }, host.use),
        el("span", { class: "quiet" }, host.note),
        el("div", { class: "daemons" }, host.daemons?.map((part) => button(part, "chip", mark(part.level), part.name)))),
      host.domains && el("div", { class: "domains" }, host.domains.map((of) => domain(of, button)))),
    chosen ? details(chosen) : remarks(host, parts));
}

/**
 * @param {Domain} of
 * @param {Button} button
 */
function domain(of, button) {
  /** @param {Part} part */
  const core = (part) => {
    const letter = POOL_LETTERS[part.kind ?? ""] ?? "";
    return part.use ? button(part, "core taken", letter.toUpperCase()) : button(part, "core", letter);
  };
  /** @param {Part} part */
  const disk = (part) => button(part, "disk",
    el("span", { class: "use" }, part.use),
    mark(part.level),
    el("span", { class: "device" }, part.name, part.lit && el("span", { class: "light", title: "Its light is on" }, " ☼")),
    el("span", { class: "size" }, part.note));
  return el("div", { class: "domain" },
    el("div", { class: "about" }, el("span", { class: "label" }, of.title), el("span", { class: "quiet" }, of.note)),
    of.cores && el("div", { class: "cores" }, of.cores.map(core)),
    of.disks && el("div", { class: "disks" }, of.disks.map(disk)));
}

/**
 * Says what the marks on a host mean, worst first.
 * @param {Host} host
 * @param {Part[]} parts
 */
function remarks(host, parts) {
  const marked = parts.filter((part) => part.level >= BUSY).sort((a, b) => b.level - a.level);
  const more = marked.length - MAX_REMARKS;
  return marked.length > 0 && el("ul", { class: "remarks" },
    marked.slice(0, MAX_REMARKS).map((part) =>
      el("li", {}, mark(part.level), el("span", {}, part !== host && el("strong", {}, part.name + " "), message(part.remarks?.[0] ?? "")))),
    more > 0 && el("li", { class: "quiet" }, `and ${more} more`));
}

/** @param {Part} part */
function details(part) {
  return el("section", { class: "details", "aria-label": `Details of ${part.name}` },
    el("div", {},
      el("h4", {}, mark(part.level), part.name, el("span", { class: "quiet" }, part.use)),
      part.remarks?.map((text) => el("p", {}, message(text))),
      el("dl", {}, part.facts?.flatMap((fact) => [el("dt", {}, fact.label), el("dd", {}, fact.text)]))),
    el("div", { class: "steps" }, part.steps?.map((next) => step(next, true))));
}

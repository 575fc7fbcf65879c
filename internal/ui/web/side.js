// @ts-check
// The column beside the hosts: findings, operations, pools and services.

/** @import {Brick, Entry, Pool, Scene, Service} from "./types.js" */
import { byId, classes, el, say, update } from "./dom.js";
import { searchFor } from "./route.js";
import { levels, mark, message, meter, step } from "./widgets.js";

/** A list that shows its first few items until it is unfolded. */
class Panel {
  /**
   * @param {string} id
   * @param {string} title
   * @param {number} folded how many items it shows at first
   * @param {string} [none] what it says when it is empty; without this it is then hidden
   */
  constructor(id, title, folded, none) {
    this.folded = folded;
    this.open = false;
    this.redraw = () => {};
    this.count = el("span", { class: "count" });
    this.list = el("ul", {});
    this.none = el("p", { class: "quiet" }, none);
    this.more = el("button", { class: "more", click: () => { this.open = !this.open; this.redraw(); } });
    this.section = el("section", { id, class: "panel" }, el("h2", {}, title, " ", this.count), this.list, this.none, this.more);
    byId("side").append(this.section);
  }

  /**
   * @template T
   * @param {T[]} items
   * @param {(item: T) => HTMLElement} draw
   * @param {number} [total] if the items are only the worst
   */
  draw(items, draw, total = items.length) {
    this.redraw = () => this.draw(items, draw, total);
    update(this.list, this.open ? items : items.slice(0, this.folded), draw);
    say(this.count, total ? String(total) : "");
    say(this.more, this.open ? "Show fewer" : total > items.length ? `Show the worst ${items.length}` : `Show all ${total}`);
    this.more.hidden = items.length <= this.folded;
    this.none.hidden = total > 0;
    this.section.hidden = total === 0 && !this.none.textContent;
  }
}

const attention = new Panel("attention", "Needs attention", 4, "Nothing that this page can see.");
const operations = new Panel("operations", "In progress", 3);
const pools = new Panel("pools", "Pools", 4);
const services = new Panel("services", "Services", 12);

/** @param {Scene} scene */
export function drawSide(scene) {
  attention.draw(scene.attention.worst ?? [], entry, scene.attention.total);
  operations.draw(scene.operations.worst ?? [], entry, scene.operations.total);
  pools.draw(scene.pools ?? [], entry);
  services.draw([...(scene.services ?? [])].sort((a, b) => b.level - a.level), service);
}

/**
 * @param {string} text
 * @param {string | undefined} search
 */
const link = (text, search) => el(search ? "a" : "span", { class: "name", href: search && searchFor(search), "data-focus": text }, text);

/** @param {Entry & Pool} of */
function entry(of) {
  return el("li", { class: "entry" },
    el("div", { class: "head" }, mark(of.level), link(of.title, of.find), el("span", { class: "quiet" }, of.note)),
    of.text && el("p", {}, message(of.text)),
    meter(of.meter),
    of.sets && el("div", { class: "sets" }, of.sets.map((set) => el("div", { class: "set" }, set.map(brick)))),
    of.steps?.map((next) => step(next, false)));
}

/** @param {Brick} of */
function brick(of) {
  const attributes = {
    class: classes("chip brick", levels[of.level].name), title: `${of.name}: ${of.state}`,
    href: searchFor(of.name), "data-focus": of.name,
  };
  return el("a", attributes, mark(of.level), of.host || of.name);
}

/** @param {Service} of */
function service(of) {
  return el("li", { class: "service" },
    link(of.name, of.name),
    el("span", { class: "quiet", title: of.placement }, of.placement),
    el("span", { class: "tally" }, mark(of.level), `${of.running}/${of.wanted}`));
}

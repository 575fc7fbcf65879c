// @ts-check
// The list of hosts: its filters, the map of all hosts, one page of them, and which part is chosen.

/** @import {Route} from "./route.js" */
/** @import {Dot, Listing} from "./types.js" */
import { byId, classes, el, update } from "./dom.js";
import { hostCard, partsOf } from "./host.js";
import { keepTabStops } from "./keyboard.js";
import { go, query } from "./route.js";
import { levels } from "./widgets.js";

const FILTERS = { "": "All", trouble: "Trouble", work: "In progress", free: "Free disks" };
// Fewer hosts than this are taken in at a glance without a map.
const MAP_FROM = 13;

/** @type {{host: string, key: string} | undefined} */
let chosen;
/** @type {{listing: Listing, route: Route} | undefined} */
let shown;

/**
 * @param {Listing} listing
 * @param {Route} route the one that the listing answers, which the address may have left since
 */
export function drawHosts(listing, route) {
  const hosts = listing.hosts ?? [];
  if (!shown || query(route) !== query(shown.route)) arrive(listing, route.search);
  shown = { listing, route };

  const filters = Object.entries(FILTERS).map(([name, title]) => ({ name, title, count: listing.counts[name], on: name === route.filter }));
  update(byId("filters"), filters, filter);
  const dots = listing.dots ?? [];
  update(byId("map"), dots.length < MAP_FROM ? [] : dots, dot);
  const cards = hosts.map((host) => ({ host, key: chosen?.host === host.name ? chosen.key : undefined }));
  if (cards.length > 0) update(byId("hosts"), cards, ({ host, key }) => hostCard(host, key, (part) => choose(host.name, part)));
  else update(byId("hosts"), [dots.length > 0 ? "No host matches." : "No hosts to show."], (text) => el("p", { class: "empty" }, text));
  update(byId("pages"), listing.pages > 1 ? [{ page: listing.page, pages: listing.pages }] : [], pager);
  byId("legend").hidden = !hosts.some((host) => host.domains);
  keepTabStops();
}

/**
 * Opens the part that a new search has found, if it found just one, and brings the list into sight.
 * @param {Listing} listing
 * @param {string} search
 */
function arrive(listing, search) {
  const [first, second] = listing.hosts ?? [];
  chosen = undefined;
  if (first && !second) {
    // A daemon's name also finds the cores that it runs on, and the disk of its DB.
    const found = partsOf(first).filter((part) => first.matches?.includes(part.key));
    const words = search.split(/\s+/);
    const part = found.find((p) => words.includes(p.name) || words.includes(p.use ?? p.name)) ?? (found.length === 1 ? found[0] : undefined);
    chosen = part && { host: first.name, key: part.key };
  }
  if (shown) byId("toolbar").scrollIntoView({ block: "nearest" });
}

/**
 * Shows a part's details, or hides them if they are shown.
 * @param {string} host
 * @param {string} key
 */
function choose(host, key) {
  chosen = chosen?.host === host && chosen.key === key ? undefined : { host, key };
  if (shown) drawHosts(shown.listing, shown.route);
}

/** Hides the details that are shown. Focus that was in them goes back to their part. */
export function closeDetails() {
  const part = document.querySelector("#hosts [aria-expanded=true]");
  if (part instanceof HTMLElement && document.activeElement?.closest(".details")) part.focus();
  if (chosen) choose(chosen.host, chosen.key);
}

/** @param {{name: string, title: string, count: number, on: boolean}} of */
function filter(of) {
  return el("button", { "aria-pressed": String(of.on), "data-focus": of.title, click: () => go({ filter: of.name }) },
    of.title, " ", el("span", { class: "count" }, String(of.count)));
}

/** @param {Dot} of */
function dot(of) {
  const { name, sign } = levels[of.level];
  const label = `${of.name}: ${name}`;
  return el("button", {
    class: classes("dot", name, !of.chosen && "faded"), title: label, "aria-label": label, tabindex: -1, "data-focus": of.name,
    click: () => go({ search: of.name, filter: "" }),
  }, sign);
}

/** @param {{page: number, pages: number}} of */
function pager({ page, pages }) {
  /** @type {(title: string, to: number) => HTMLElement} */
  const turn = (title, to) => el("button", { disabled: to < 0 || to >= pages, "data-focus": title, click: () => go({ page: to }) }, title);
  return el("div", {}, turn("Previous", page - 1), `Page ${page + 1} of ${pages}, trouble first`, turn("Next", page + 1));
}

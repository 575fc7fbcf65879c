// @ts-check
// Puts the page together.

import { byId, plain, say } from "./dom.js";
import { closeDetails, drawHosts } from "./hosts.js";
import { takeKeyFromAddress } from "./key.js";
import { follow } from "./live.js";
import { go, route } from "./route.js";
import { drawSide } from "./side.js";
import { drawSummary } from "./summary.js";

const search = /** @type {HTMLInputElement} */ (byId("search"));

takeKeyFromAddress();
search.value = route().search;

const askAgain = follow(({ name, scene, listing }, asked) => {
  say(byId("cluster"), name);
  document.title = plain(`${scene?.attention.total ? `(${scene.attention.total}) ` : ""}${name} · Stowage`);
  document.body.classList.toggle("open", Boolean(scene));
  if (!scene || !listing) return;
  drawSummary(scene);
  drawSide(scene);
  drawHosts(listing, asked);
});

addEventListener("hashchange", () => {
  takeKeyFromAddress();
  if (search.value !== route().search) search.value = route().search;
  askAgain();
});

search.addEventListener("input", () => go({ search: search.value }, true));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeDetails();
  if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});

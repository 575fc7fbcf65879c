// @ts-check
// Asks the server for the view every second while the page is in sight, and says how fresh that is.

/** @import {Route} from "./route.js" */
/** @import {View} from "./types.js" */
import { byId, say } from "./dom.js";
import { askForKey, storedKey } from "./key.js";
import { query, route } from "./route.js";

const INTERVAL_MS = 1000;
const FIRST_INTERVAL_MS = 200;
const TIMEOUT_MS = 20_000;
const SLOW_SECONDS = 15;
const AGED_SECONDS = 10;

/**
 * Starts asking. The function returned asks again at once.
 * @param {(view: View, route: Route) => void} draw
 */
export function follow(draw) {
  let timer = 0;
  let turn = 0;
  async function ask() {
    clearTimeout(timer);
    const mine = ++turn;
    if (document.hidden) return;
    const asked = route();
    const answer = await fetchView(asked);
    if (mine !== turn) return;
    byId("door").hidden = true;
    if (answer === "refused") {
      report("", "", "");
      document.body.classList.remove("open");
      askForKey(ask);
      return;
    }
    const first = answer !== "lost" && !answer.scene && !answer.failure;
    timer = setTimeout(ask, first ? FIRST_INTERVAL_MS : INTERVAL_MS);
    if (answer === "lost") {
      report("lost", "Disconnected", "stowage ui does not answer, so this page is no longer live. It goes on trying.");
      return;
    }
    reportOn(answer);
    draw(answer, asked);
  }
  document.addEventListener("visibilitychange", ask);
  ask();
  return ask;
}

/**
 * @param {Route} asked
 * @returns {Promise<View | "refused" | "lost">}
 */
async function fetchView(asked) {
  try {
    const response = await fetch("view?" + query(asked), {
      headers: { Authorization: "Bearer " + encodeURIComponent(storedKey()) },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return response.status === 401 ? "refused" : await response.json();
  } catch {
    return "lost";
  }
}

/** @param {View} view */
function reportOn(view) {
  const lead = view.scene ? "This is the cluster as it was last seen" : "There is nothing to show yet";
  const age = view.scene ? `, as of ${ago(view.age)}` : "";
  if (view.failure) report("lost", "No API server" + age, `${lead}: ${view.failure}.`);
  else if (view.waiting >= SLOW_SECONDS) report("slow", "Waiting" + age, `${lead}: the API server is slow to answer.`);
  else if (!view.scene) report("slow", "Reading the cluster…", "");
  else report("live", view.age < AGED_SECONDS ? "Live" : "Live" + age, "");
}

/** @param {number} seconds */
function ago(seconds) {
  if (seconds < 60) return `${Math.max(seconds - (seconds % 10), 1)} s ago`;
  return `${Math.floor(seconds / 60)} min ago`;
}

/**
 * @param {"live" | "slow" | "lost" | ""} state
 * @param {string} brief
 * @param {string} alert
 */
function report(state, brief, alert) {
  document.body.dataset.link = state;
  say(byId("link"), brief);
  say(byId("alert"), alert);
  byId("alert").hidden = !alert;
}

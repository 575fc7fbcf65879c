// @ts-check
// The key that the server asks for. It is kept in this origin's storage, which no other port can read.

import { byId } from "./dom.js";

const NAME = "key";

/** Moves a key that `--open` put in the address out of it, and out of the history. */
export function takeKeyFromAddress() {
  const key = new URLSearchParams(location.hash.slice(1)).get(NAME);
  if (key === null) return;
  localStorage.setItem(NAME, key);
  history.replaceState(null, "", location.pathname);
}

export const storedKey = () => localStorage.getItem(NAME) ?? "";

/**
 * Shows the form until it is sent. Calling it again with a key stored says that the key was wrong.
 * @param {() => void} then
 */
export function askForKey(then) {
  const door = byId("door");
  const input = /** @type {HTMLInputElement} */ (byId("key"));
  byId("refusal").textContent = storedKey() && "That key is not the right one. Each run of stowage ui has a new key.";
  door.hidden = false;
  input.value = "";
  input.focus();
  door.onsubmit = (event) => {
    event.preventDefault();
    localStorage.setItem(NAME, input.value.trim());
    then();
  };
}

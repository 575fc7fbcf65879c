// @ts-check
// A host, and the map, are each one stop for the Tab key. The arrow keys move within them.

const GROUP = "[role=toolbar]";

/** @param {Element} group */
const buttonsOf = (group) => [...group.querySelectorAll("button")];

/** Gives each group that has just been drawn its one stop. */
export function keepTabStops() {
  for (const group of document.querySelectorAll(GROUP)) {
    if (!group.querySelector("[tabindex='0']")) group.querySelector("button")?.setAttribute("tabindex", "0");
  }
}

document.addEventListener("focusin", ({ target }) => {
  const group = target instanceof HTMLButtonElement && target.closest(GROUP);
  if (group) for (const button of buttonsOf(group)) button.tabIndex = button === target ? 0 : -1;
});

document.addEventListener("keydown", (event) => {
  const from = event.target;
  if (!(from instanceof HTMLButtonElement) || event.altKey || event.ctrlKey || event.metaKey) return;
  const group = from.closest(GROUP);
  if (!group) return;
  const buttons = buttonsOf(group);
  /** @type {Record<string, () => HTMLElement | undefined>} */
  const moves = {
    ArrowLeft: () => buttons[buttons.indexOf(from) - 1],
    ArrowRight: () => buttons[buttons.indexOf(from) + 1],
    ArrowUp: () => nearest(from, buttons, -1),
    ArrowDown: () => nearest(from, buttons, 1),
    Home: () => buttons[0],
    End: () => buttons.at(-1),
  };
  if (event.key in moves) {
    event.preventDefault();
    moves[event.key]()?.focus();
  }
});

/**
 * Finds the closest button in a row above or below.
 * @param {HTMLElement} from
 * @param {HTMLElement[]} buttons
 * @param {1 | -1} direction
 */
function nearest(from, buttons, direction) {
  const here = from.getBoundingClientRect();
  let best;
  let least = Infinity;
  for (const button of buttons) {
    const there = button.getBoundingClientRect();
    const ahead = direction > 0 ? there.top - here.bottom : here.top - there.bottom;
    const distance = Math.hypot(ahead, there.left - here.left);
    if (ahead >= 0 && distance < least) [best, least] = [button, distance];
  }
  return best;
}

// @ts-check
// Which hosts are shown. That is kept in the address, so that a reload and the Back button work.

/** @typedef {{search: string, filter: string, page: number}} Route */

/** @returns {Route} */
export function route() {
  const given = new URLSearchParams(location.hash.slice(1));
  return { search: given.get("search") ?? "", filter: given.get("filter") ?? "", page: Number(given.get("page")) || 0 };
}

/** @param {Route} of */
export function query(of) {
  const set = Object.entries(of).filter(([, value]) => value);
  return new URLSearchParams(set.map(([name, value]) => [name, String(value)])).toString();
}

/**
 * Changes the route, and goes to its first page unless another is named.
 * @param {Partial<Route>} change
 * @param {boolean} [replace] leaves no entry in the history, as for each letter typed
 */
export function go(change, replace) {
  const address = "#" + query({ ...route(), page: 0, ...change });
  if (replace) location.replace(address);
  else location.assign(address);
}

/**
 * The address of a search among all hosts.
 * @param {string} search
 */
export const searchFor = (search) => "#" + query({ search, filter: "", page: 0 });

// @ts-check
// What the server sends. The Go types of the same names say what each field means.

/** @typedef {0 | 1 | 2 | 3 | 4} Level Fine, unknown, busy, warning or fault. */
/** @typedef {{title: string, command: string}} Step */
/** @typedef {{done: number, total: number, text: string}} Meter */
/** @typedef {{label: string, value: string, note?: string, level: Level, meter?: Meter}} Figure */
/** @typedef {{title: string, note?: string, level: Level, text?: string, meter?: Meter, find?: string, steps?: Step[]}} Entry */
/** @typedef {{worst?: Entry[], total: number}} Entries */
/** @typedef {{name: string, host?: string, level: Level, state: string}} Brick */
/** @typedef {Entry & {sets?: Brick[][]}} Pool */
/** @typedef {{name: string, running: number, wanted: number, placement?: string, level: Level}} Service */

/**
 * @typedef {object} Scene
 * @property {Figure[]} figures
 * @property {Entry[]} [gaps]
 * @property {Entries} attention
 * @property {Entries} operations
 * @property {Pool[]} [pools]
 * @property {Service[]} [services]
 */

/**
 * @typedef {object} Part
 * @property {string} key
 * @property {string} name
 * @property {string} [kind]
 * @property {string} [use]
 * @property {string} [note]
 * @property {Level} level
 * @property {boolean} [lit]
 * @property {string[]} [remarks]
 * @property {{label: string, text: string}[]} [facts]
 * @property {Step[]} [steps]
 * @property {string[]} [linked]
 */

/** @typedef {{title: string, note?: string, cores?: Part[], disks?: Part[]}} Domain */
/** @typedef {Part & {worst: Level, domains?: Domain[], daemons?: Part[], matches?: string[]}} Host */
/** @typedef {{name: string, level: Level, chosen: boolean}} Dot */
/** @typedef {{hosts?: Host[], counts: Record<string, number>, page: number, pages: number, dots?: Dot[]}} Listing */
/** @typedef {{name: string, failure?: string, age: number, waiting: number, scene?: Scene, listing?: Listing}} View */

export {};

"use strict";

/**
 * @typedef {{caption: string, columns: string[], rows: string[][]}} Table
 * @typedef {object} Data
 * @property {string} project
 * @property {string} summary
 * @property {string[]} scopes
 * @property {[number, string, string, string, string, number | null][]} tests
 * @property {[string, number, number][]} code
 * @property {[string, number, number][]} runs
 * @property {[string, Table[]][]} findings
 * @typedef {{name: string, path: string, size: number, state: number, parent?: Part, parts: Map<string, Part>}} Part
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 */

const STATES = ["other", "executed by a selected test", "changed", "changed, but executed by no test"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Data} */
const data = JSON.parse(byId("content").textContent ?? "").data;

/**
 * Every name enters the page here, and only as text.
 * @param {Element} parent
 * @param {string} tag
 */
function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

/** @param {number} ms */
function duration(ms) {
  return ms < 1000 ? `${ms} ms` : ms < 120000 ? `${(ms / 1000).toFixed(1)} s` : `${Math.round(ms / 60000)} min`;
}

/**
 * Shows the first rows, and more on request, so that no number of tests slows the page.
 * @param {Element} parent
 * @param {string[]} columns The titles. A leading `#` marks a numeric column.
 * @param {string[][]} rows
 * @param {number} first
 * @param {(row: string[]) => string} classOf
 */
function showTable(parent, columns, rows, first, classOf = () => "") {
  if (rows.length === 0) return;
  const table = add(add(parent, "div", "", "scroll"), "table");
  const kinds = columns.map((title) => (title.startsWith("#") ? "number" : ""));
  const head = add(add(table, "thead"), "tr");
  columns.forEach((title, at) => add(head, "th", title.replace("#", ""), kinds[at]));
  const [body, more] = [add(table, "tbody"), add(add(parent, "p"), "button")];
  /** @param {number} count */
  const extend = (count) => {
    for (const row of rows.slice(body.children.length, body.children.length + count)) {
      const line = add(body, "tr", "", classOf(row));
      columns.forEach((_, at) => add(line, "td", row[at], kinds[at]));
    }
    more.textContent = `Show more (${rows.length - body.children.length} left)`;
    more.hidden = body.children.length === rows.length;
  };
  more.onclick = () => extend(200);
  extend(first);
}

function showDecisions() {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  const decision = /** @type {HTMLSelectElement} */ (byId("decision"));
  const rows = data.tests.map(([scope, name, decided, reason, outcome, ms]) => {
    const cells = [name, decided, reason, outcome, ms === null ? "" : duration(ms), data.scopes[scope]];
    return { cells, text: cells.join(" ").toLowerCase() };
  });
  const columns = ["Test", "Decision", "Reason", "Outcome", "#Time", "Module"].slice(0, data.scopes.length > 1 ? 6 : 5);
  const filter = () => {
    const words = search.value.toLowerCase().split(" ");
    const wanted = ["", ...(decision.value === "selected" ? ["selected", "failed"] : [decision.value])];
    const found = rows.filter((row) => words.every((word) => row.text.includes(word)));
    const shown = found.map((row) => row.cells).filter((cells) => !decision.value || wanted.includes(cells[1]));
    byId("count").textContent = `${shown.length} of ${rows.length} tests`;
    byId("tests").replaceChildren();
    showTable(byId("tests"), columns, shown, 15, (cells) => cells[1]);
  };
  search.value = new URLSearchParams(location.hash.slice(1)).get("search") ?? "";
  search.oninput = decision.onchange = filter;
  filter();
}

function showRuns() {
  const longest = Math.max(1, ...data.runs.map(([, spent, saved]) => spent + saved));
  for (const [time, spent, saved] of data.runs) {
    const bar = add(byId("runs"), "div");
    bar.title = `${time}: ${duration(spent)} spent, ${duration(saved)} saved`;
    add(bar, "div", "", "saved").style.height = `${(100 * saved) / longest}%`;
    add(bar, "div", "", "spent").style.height = `${(100 * spent) / longest}%`;
  }
  const [spent, saved] = [1, 2].map((at) => data.runs.reduce((sum, run) => sum + Number(run[at]), 0));
  const runs = data.runs.length === 1 ? "the last run" : `the last ${data.runs.length} runs`;
  byId("saved").textContent = `${duration(saved)} of ${duration(spent + saved)} in ${runs}`;
}

/** The code as a tree of packages. A package whose only child is a package is merged with that child. */
function codeTree() {
  /** @type {Part} */
  const root = { name: "all", path: "", size: 0, state: 0, parts: new Map() };
  for (const [path, size, state] of data.code) {
    const names = path.split(path.includes("/") ? "/" : /::|\./);
    let part = root;
    // A Rust module has code of its own beside the modules in it, so a leaf's key differs from a package's.
    names.forEach((name, at) => {
      const isLeaf = at === names.length - 1;
      const inner = { name, path: isLeaf ? path : names.slice(0, at + 1).join("."), size: 0, state: 0, parts: new Map() };
      const key = isLeaf ? `${name}/` : name;
      part = part.parts.get(key) ?? (part.parts.set(key, inner), inner);
      [part.size, part.state] = [part.size + size, Math.max(part.state, state)];
    });
  }
  /** @type {(part: Part) => Part} */
  const shorten = (part) => {
    const [only] = part.parts.values();
    if (part.parts.size === 1 && only.parts.size > 0) return shorten({ ...only, name: part.path ? `${part.name}.${only.name}` : only.name });
    part.parts.forEach((inner, key) => part.parts.set(key, Object.assign(shorten(inner), { parent: part })));
    return part;
  };
  return shorten(root);
}

/**
 * Lays parts out in rows whose cells are as square as can be.
 * @param {Part[]} parts
 * @param {Box} box
 * @param {(part: Part, box: Box) => void} draw
 */
function squarify(parts, { x, y, width, height }, draw) {
  parts.sort((left, right) => right.size - left.size);
  const scale = (width * height) / parts.reduce((sum, part) => sum + part.size, 0);
  for (let start = 0, end = 0; start < parts.length; start = end) {
    const side = Math.min(width, height);
    let [area, worst] = [0, Infinity];
    for (; end < parts.length; end++) {
      const square = ((area + parts[end].size * scale) / side) ** 2;
      const ratio = Math.max((parts[start].size * scale) / square, square / (parts[end].size * scale));
      if (ratio > worst) break;
      [area, worst] = [area + parts[end].size * scale, ratio];
    }
    const [thickness, isColumn] = [area / side, width >= height];
    let offset = 0;
    for (const part of parts.slice(start, end)) {
      const length = (part.size * scale) / thickness;
      draw(part, isColumn ? { x, y: y + offset, width: thickness, height: length } : { x: x + offset, y, width: length, height: thickness });
      offset += length;
    }
    [x, y, width, height] = isColumn ? [x + thickness, y, width - thickness, height] : [x, y + thickness, width, height - thickness];
  }
}

/** @param {Part} top */
function showCode(top) {
  const [map, trail] = [byId("treemap"), byId("trail")];
  map.replaceChildren();
  trail.replaceChildren();
  for (let part = /** @type {Part | undefined} */ (top); part; part = part.parent) {
    const target = part;
    trail.prepend(Object.assign(add(trail, "button", part.name), { onclick: () => showCode(target) }));
  }
  /** @type {(part: Part, box: Box) => void} */
  const draw = (part, { x, y, width, height }) => {
    const isOpen = part.parts.size > 0 && width > 50 && height > 40 && (width * height) / part.parts.size > 30;
    const cell = add(map, part.parts.size > 0 ? "button" : "div", width > 34 && height > 14 ? part.name : "");
    cell.className = isOpen ? "group" : `state${part.state}`;
    cell.title = `${part.path}: ${part.size} methods, ${STATES[part.state]}`;
    Object.assign(cell.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    if (part.parts.size > 0) cell.onclick = () => showCode(part);
    if (isOpen) squarify([...part.parts.values()], { x: x + 2, y: y + 16, width: width - 4, height: height - 18 }, draw);
  };
  squarify([...top.parts.values()], { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight }, draw);
  window.onresize = () => showCode(top);
}

document.title = byId("project").textContent = `Tests of ${data.project}`;
byId("summary").textContent = data.summary;
byId("theme").onclick = () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
showDecisions();
showRuns();
for (const [title, tables] of data.findings) {
  const section = add(document.getElementsByTagName("main")[0], "section");
  add(section, "h2", title);
  for (const { caption, columns, rows } of tables) {
    add(section, "p", caption);
    showTable(section, columns, rows, 10);
  }
}
showCode(codeTree());

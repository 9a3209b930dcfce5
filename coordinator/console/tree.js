// The partition tree. An element belongs to a rectangle, so it glides when the tree changes.

/** @import { Status, Tree } from "./view.js" */
import { colorOf, find, formatted } from "./view.js";

const SVG = "http://www.w3.org/2000/svg";
const MARGIN = 12;
const MAX_ROW_HEIGHT = 72;
const MAX_COLUMN_WIDTH = 110;
/** Narrower columns leave no room for labels. */
const MIN_LABELED_WIDTH = 34;
const CHARACTER_WIDTH = 6.4;

/** @type {Map<string, {branch: SVGElement, knot: SVGElement}>} */
let drawn = new Map();

/** @typedef {{tree: Tree, column: number, depth: number, children: Placed[]}} Placed */

/** @param {Status} status */
export function showTree({ tree, zones }) {
  const { width, height } = find("tree", SVGElement).getBoundingClientRect();
  const size = { columns: 0, depth: 0 };
  const root = tree && place(tree, 0, size);
  const columnWidth = Math.min(MAX_COLUMN_WIDTH, width / size.columns);
  const rowHeight = Math.min(MAX_ROW_HEIGHT, (height - 2 * MARGIN) / size.depth);
  const isLabeled = columnWidth >= MIN_LABELED_WIDTH;
  /** @param {Placed} placed */
  const positionOf = ({ column, depth }) => [
    width / 2 + (column - (size.columns - 1) / 2) * columnWidth,
    height / 2 + (depth - size.depth / 2) * rowHeight,
  ];
  const nodes = new Map(zones.map((zone) => [zone.id, zone.node]));
  const stale = drawn;
  drawn = new Map();

  /**
   * @param {Placed} placed
   * @param {Placed} parent
   */
  function draw(placed, parent) {
    const { rect, zone } = placed.tree;
    const key = `${rect.x0} ${rect.y0} ${rect.x1} ${rect.y1}`;
    const { branch, knot } = stale.get(key) ?? create();
    stale.delete(key);
    drawn.set(key, { branch, knot });

    const [x, y] = positionOf(placed);
    const [fromX, fromY] = positionOf(parent);
    const middleY = (fromY + y) / 2;
    branch.setAttribute("d", `M${fromX} ${fromY}C${fromX} ${middleY} ${x} ${middleY} ${x} ${y}`);
    knot.style.transform = `translate(${x}px, ${y}px)`;
    knot.classList.toggle("leaf", zone !== null);
    for (const { style } of [branch, knot]) {
      style.setProperty("--color", zone === null ? "" : colorOf(nodes.get(zone) ?? ""));
    }
    label(knot, isLabeled ? nameOf(placed.tree) : "");
    for (const child of placed.children) draw(child, placed);
  }

  if (root) draw(root, root);
  for (const { branch, knot } of stale.values()) {
    branch.remove();
    knot.remove();
  }
}

/**
 * Gives each leaf a column, in the order of the list, and centres each cut over its children.
 * @param {Tree} tree
 * @param {number} depth
 * @param {{columns: number, depth: number}} size
 * @returns {Placed}
 */
function place(tree, depth, size) {
  size.depth = Math.max(size.depth, depth);
  const children = tree.children.map((child) => place(child, depth + 1, size));
  const column = children.length ? (children[0].column + children[1].column) / 2 : size.columns++;
  return { tree, column, depth, children };
}

/** @param {Tree} tree */
function nameOf({ rect, zone, children }) {
  if (zone !== null) return `#${zone}`;
  const low = children[0].rect;
  return low.x1 < rect.x1 ? `x ${formatted(low.x1)}` : `y ${formatted(low.y1)}`;
}

function create() {
  const branch = document.createElementNS(SVG, "path");
  const knot = document.createElementNS(SVG, "g");
  knot.append(document.createElementNS(SVG, "rect"), document.createElementNS(SVG, "text"));
  find("branches", SVGElement).append(branch);
  find("knots", SVGElement).append(knot);
  return { branch, knot };
}

/**
 * @param {SVGElement} knot
 * @param {string} text
 */
function label(knot, text) {
  const [box, caption] = knot.children;
  const [width, height] = text ? [text.length * CHARACTER_WIDTH + 14, 20] : [8, 8];
  const shape = { x: -width / 2, y: -height / 2, width, height, rx: 6 };
  for (const [name, value] of Object.entries(shape)) box.setAttribute(name, `${value}`);
  caption.textContent = text;
}

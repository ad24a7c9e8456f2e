// An SVG chart of learning curves, whose points link to their episodes.

import { h } from "../dom.js";
import { compact, number } from "./parts.js";

/**
 * @typedef {object} Dot
 * @property {number} from its first training step
 * @property {number} to its last
 * @property {number} value
 * @property {string} title
 * @property {string} href
 * @property {boolean} isChosen
 */
/**
 * @typedef {object} Line
 * @property {string} name
 * @property {Dot[]} dots
 * @property {string} color
 * @property {number} style its index among the lines of its colour, which picks shape and dashes
 * @property {boolean} isOutlined whether its dots are large outlines, through which others show
 */
/** @typedef {{line: Line, dot: Dot, x: number, y: number, link: SVGElement}} Mark a drawn dot */

const HEIGHT = 260;
const MARGIN = { left: 48, right: 16, top: 14, bottom: 28 };
/** The width in pixels that a point needs to be clickable. */
const TARGET = 20;
/** The radius of a filled dot and of an outline, in pixels. */
const RADIUS = { filled: 3, outline: 8 };
/** Dots that are closer than this many pixels count as overlapping. */
const OVERLAP = 6;
/** Five shapes and four kinds of dashes give twenty styles before one comes again. */
const SHAPES = [
  "M-1 0A1 1 0 0 0 1 0A1 1 0 0 0-1 0Z",
  "M0-1.25L1.25 0L0 1.25L-1.25 0Z",
  "M0-1.3L1.2 .8H-1.2Z",
  "M-.9-.9H.9V.9H-.9Z",
  "M0 1.3L1.2-.8H-1.2Z",
];
const DASHES = ["none", "7 5", "2 4", "10 4 2 4"];

/** @type {() => number} */
const chartWidth = () => Math.min(document.body.clientWidth, 1280) - 60;

/**
 * The training steps that one clickable point covers, on a chart that ends at step `end`.
 * @type {(end: number) => number}
 */
export const pointSpan = (end) => (TARGET * end) / chartWidth();

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 * @returns {SVGElement}
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Axis ticks at round numbers that cover `low` to `high`.
 * @param {number} low
 * @param {number} high
 * @returns {number[]}
 */
function ticks(low, high) {
  const rough = (high - low || 1) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * ([1, 2, 5].find((size) => size * unit >= rough) ?? 10);
  const first = Math.floor(low / step);
  return Array.from(
    { length: Math.max(1, Math.ceil(high / step) - first) + 1 },
    (_, i) => (first + i) * step,
  );
}

/** @type {(line: Line, points: string) => SVGElement} */
const stroke = ({ style }, points) =>
  svg("polyline", { points, "stroke-dasharray": DASHES[style % DASHES.length] });

/**
 * @param {Line} line
 * @param {number} x
 * @param {number} y
 * @returns {SVGElement}
 */
function shape({ style, isOutlined }, x, y) {
  const kind = isOutlined ? "outline" : "filled";
  return svg("path", {
    class: `mark ${kind}`,
    d: SHAPES[style % SHAPES.length],
    transform: `translate(${x} ${y}) scale(${RADIUS[kind]})`,
    // A lone dot has no line to show its dashes, so its outline is dashed once the shapes run out.
    "stroke-dasharray": DASHES[Math.floor(style / SHAPES.length) % DASHES.length],
  });
}

/**
 * What a line looks like, for a legend.
 * @param {Line} line
 * @returns {SVGElement}
 */
export function swatch(line) {
  const picture = svg("svg", { viewBox: "0 0 44 24", class: "swatch", color: line.color });
  if (line.dots.length > 1) picture.append(stroke(line, "0,12 44,12"));
  picture.append(shape(line, 22, 12));
  return picture;
}

/**
 * The pointer's distance from a dot. An evaluation often lies on the last point of its training
 * curve, so the centre selects the training point and the ring selects the evaluation.
 * @param {Mark} mark
 * @param {DOMPoint} pointer
 * @returns {number}
 */
function distance({ line, x, y }, pointer) {
  const toMiddle = Math.hypot(x - pointer.x, y - pointer.y);
  return line.isOutlined ? Math.min(toMiddle + 1, Math.abs(toMiddle - RADIUS.outline)) : toMiddle;
}

/**
 * A link over the whole chart, which leads to the dot that is nearest to the pointer.
 * @param {Mark[]} marks
 * @param {number} width
 * @returns {SVGElement}
 */
function pointerTarget(marks, width) {
  const [title, area] = [svg("title", {}), svg("rect", { width, height: HEIGHT })];
  const target = svg("a", { class: "target", tabindex: -1, "aria-hidden": "true" }, title, area);
  // With a single line, only the horizontal distance counts.
  const isAlone = marks.every(({ line }) => line === marks[0].line);
  /** @type {Mark | undefined} */
  let nearest;
  target.onpointerleave = () => nearest?.link.classList.remove("nearest");
  target.onpointermove = target.onpointerdown = ({ clientX, clientY }) => {
    const toChart = /** @type {SVGRectElement} */ (area).getScreenCTM()?.inverse();
    const pointer = new DOMPoint(clientX, clientY).matrixTransform(toChart);
    const gaps = marks.map((mark) =>
      isAlone ? Math.abs(mark.x - pointer.x) : distance(mark, pointer),
    );
    nearest?.link.classList.remove("nearest");
    nearest = marks[gaps.indexOf(Math.min(...gaps))];
    nearest.link.classList.add("nearest");
    target.setAttribute("href", nearest.dot.href);
    title.textContent = nearest.dot.title;
  };
  return target;
}

/**
 * Links to the dots that overlap the chosen one, since a click can reach only one of them.
 * @param {Mark[]} marks
 * @returns {HTMLElement | null}
 */
function overlapping(marks) {
  const chosen = marks.find(({ dot }) => dot.isChosen);
  const near = marks.filter(
    ({ x, y }) => chosen && Math.hypot(x - chosen.x, y - chosen.y) < OVERLAP,
  );
  if (near.length < 2) return null;
  const links = near.map(({ line, dot: { href, title, isChosen, from } }) => {
    const isRepeated = near.filter((other) => other.line === line).length > 1;
    const text = isRepeated ? `${line.name} · from step ${number(from)}` : line.name;
    return h("a", { href, title, "aria-current": String(isChosen) }, text);
  });
  const label = h("span", { className: "dim" }, "At this point:");
  return h("nav", { className: "tabs overlapping" }, label, links);
}

/**
 * @param {Line[]} lines each with at least one dot
 * @param {(value: number) => string} format
 * @returns {HTMLElement}
 */
export function chart(lines, format) {
  const [width, dots] = [chartWidth(), lines.flatMap(({ dots }) => dots)];
  const [end, values] = [Math.max(1, ...dots.map(({ to }) => to)), dots.map(({ value }) => value)];
  const [xs, ys] = [ticks(0, end), ticks(Math.min(0, ...values), Math.max(0, ...values))];
  const inner = HEIGHT - MARGIN.top - MARGIN.bottom;
  /** @type {(step: number) => number} */
  const x = (step) => MARGIN.left + (step / end) * (width - MARGIN.left - MARGIN.right);
  /** @type {(value: number) => number} */
  const y = (value) => MARGIN.top + inner * (1 - (value - ys[0]) / (ys[ys.length - 1] - ys[0]));
  /** @type {(dot: Dot) => [number, number]} */
  const positionOf = ({ from, to, value }) => [x((from + to) / 2), y(value)];

  const grid = ys.flatMap((value) => [
    svg("path", { class: "rule", d: `M${x(0)} ${y(value)}H${x(end)}` }),
    svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const steps = xs
    .filter((step) => step <= end)
    .map((step) =>
      svg("text", { x: x(step), y: HEIGHT - 8, "text-anchor": "middle" }, compact(step)),
    );
  /** @type {Mark[]} */
  const marks = lines.flatMap((line) =>
    line.dots.map((dot) => {
      const [[x, y], { href, title, isChosen }] = [positionOf(dot), dot];
      const attributes = { href, class: isChosen ? "chosen" : "" };
      const link = svg("a", attributes, svg("title", {}, title), shape(line, x, y));
      return { line, dot, x, y, link };
    }),
  );
  const drawn = lines.map((line) =>
    svg(
      "g",
      { color: line.color },
      stroke(line, line.dots.map(positionOf).join(" ")),
      ...marks.filter((mark) => mark.line === line).map(({ link }) => link),
    ),
  );
  const label = "Learning curves, by training step";
  const picture = svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, "aria-label": label });
  picture.append(...grid, ...steps, ...drawn, pointerTarget(marks, width));
  return h("div", { className: "chart" }, picture, overlapping(marks));
}

// Learning curves whose points can be opened.

import { h } from "../dom.js";
import { compact } from "./parts.js";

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
 * @property {Dot[]} dots
 * @property {string} color
 * @property {string} dashes as SVG's `stroke-dasharray`
 */

const HEIGHT = 260;
const MARGIN = { left: 48, right: 16, top: 14, bottom: 28 };
/** The pixels that a point needs to be clicked. */
const TARGET = 20;

/** @type {() => number} */
const chartWidth = () => Math.min(document.body.clientWidth, 1280) - 60;

/**
 * The training steps that a point may span, on a chart that ends at a step.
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
 * Round numbers from at most `low` to at least `high`.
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

/**
 * What a line looks like, for a legend.
 * @param {Line} line
 * @returns {SVGElement}
 */
export function swatch({ dots, color, dashes }) {
  const stroke = svg("polyline", { points: "0,6 28,6", "stroke-dasharray": dashes });
  const dot = svg("circle", { cx: 14, cy: 6, r: 4, class: "lone" });
  return svg("svg", { viewBox: "0 0 28 12", class: "swatch", color }, dots[1] ? stroke : dot);
}

/**
 * @param {Line[]} lines each with at least one dot
 * @param {(value: number) => string} format
 * @returns {HTMLElement}
 */
export function chart(lines, format) {
  const [width, dots] = [chartWidth(), lines.flatMap(({ dots }) => dots)];
  const [end, values] = [Math.max(1, ...dots.map(({ to }) => to)), dots.map(({ value }) => value)];
  const [xs, ys] = [ticks(0, end), ticks(Math.min(0, ...values), Math.max(...values))];
  const inner = HEIGHT - MARGIN.top - MARGIN.bottom;
  /** @type {(step: number) => number} */
  const x = (step) => MARGIN.left + (step / end) * (width - MARGIN.left - MARGIN.right);
  /** @type {(value: number) => number} */
  const y = (value) => MARGIN.top + inner * (1 - (value - ys[0]) / (ys[ys.length - 1] - ys[0]));
  /** @type {(dot: Dot) => [number, number]} */
  const placeOf = ({ from, to, value }) => [x((from + to) / 2), y(value)];

  const grid = ys.flatMap((value) => [
    svg("path", { class: "rule", d: `M${x(0)} ${y(value)}H${x(end)}` }),
    svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const steps = xs
    .filter((step) => step <= end)
    .map((step) =>
      svg("text", { x: x(step), y: HEIGHT - 8, "text-anchor": "middle" }, compact(step)),
    );
  /** @type {(dot: Dot, ...shapes: SVGElement[]) => SVGElement} */
  const anchor = ({ href, title, isChosen }, ...shapes) =>
    svg("a", { href, class: isChosen ? "chosen" : "" }, svg("title", {}, title), ...shapes);
  /** @type {(dot: Dot) => SVGElement} */
  const target = (dot) => {
    const [cx, cy] = placeOf(dot);
    const across = Math.max(TARGET / 2, x(dot.to) - x(dot.from));
    // The only line of a chart takes a click at any height.
    const [top, height] = lines.length === 1 ? [MARGIN.top, inner] : [cy - TARGET / 2, TARGET];
    const area = svg("rect", { x: cx - across / 2, y: top, width: across, height });
    return anchor(dot, area, svg("circle", { cx, cy, r: 3 }));
  };
  /** @type {(dot: Dot, className: string) => SVGElement} */
  const ring = (dot, className) => {
    const [cx, cy] = placeOf(dot);
    return anchor(dot, svg("circle", { cx, cy, r: 8, class: className }));
  };
  // A test often lies on the last point of its training. So a lone point is a ring, whose inside is
  // below all lines and takes only the clicks that they leave.
  const insides = lines
    .filter(({ dots }) => dots.length === 1)
    .map(({ dots }) => ring(dots[0], "inside"));
  for (const inside of insides) Object.assign(inside, { tabIndex: -1, ariaHidden: "true" });
  const drawn = lines.map(({ dots, color, dashes }) =>
    svg(
      "g",
      { color },
      svg("polyline", { points: dots.map(placeOf).join(" "), "stroke-dasharray": dashes }),
      ...(dots.length === 1 ? [ring(dots[0], "lone")] : dots.map(target)),
    ),
  );
  const label = "Learning curves, by training step";
  const picture = svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, "aria-label": label });
  picture.append(...grid, ...steps, ...insides, ...drawn);
  return h("div", { className: "chart" }, picture);
}

// A learning curve whose points can be opened.

import { h } from "../dom.js";
import { compact } from "./parts.js";

/** @typedef {{from: number, to: number, value: number, weight: number}} Point */

const HEIGHT = 260;
const MARGIN = { left: 52, right: 20, top: 14, bottom: 28 };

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
 * Joins neighbours until each is wide enough to be clicked, and so also less noisy.
 * @param {Point[]} points
 * @param {number} span the least steps of one
 * @returns {Point[]}
 */
function coarsened(points, span) {
  /** @type {Point[]} */
  const joined = [];
  for (const point of points) {
    const last = joined.at(-1);
    if (last && point.to - last.from < span) {
      last.value += ((point.value - last.value) * point.weight) / (last.weight + point.weight);
      Object.assign(last, { to: point.to, weight: last.weight + point.weight });
    } else joined.push({ ...point });
  }
  return joined;
}

/**
 * @param {Point[]} all
 * @param {(value: number) => string} format
 * @param {(point: Point) => string} href
 * @param {number} chosen the training step whose point is marked
 * @returns {HTMLElement}
 */
export function chart(all, format, href, chosen) {
  const width = Math.min(document.body.clientWidth, 1280) - 60;
  const end = all[all.length - 1].to;
  const points = coarsened(all, (20 * end) / width);
  const values = points.map(({ value }) => value);
  const [xs, ys] = [ticks(0, end), ticks(Math.min(0, ...values), Math.max(...values))];
  /** @type {(step: number) => number} */
  const x = (step) => MARGIN.left + (step / end) * (width - MARGIN.left - MARGIN.right);
  /** @type {(value: number) => number} */
  const y = (value) =>
    HEIGHT -
    MARGIN.bottom -
    ((value - ys[0]) / (ys[ys.length - 1] - ys[0])) * (HEIGHT - MARGIN.top - MARGIN.bottom);

  const grid = ys.flatMap((value) => [
    svg("path", { class: "rule", d: `M${x(0)} ${y(value)}H${x(end)}` }),
    svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
  ]);
  const steps = xs
    .filter((step) => step <= end)
    .map((step) =>
      svg("text", { x: x(step), y: HEIGHT - 8, "text-anchor": "middle" }, compact(step)),
    );
  const places = points.map(({ from, to, value }) => [x((from + to) / 2), y(value)]);
  const targets = points.map((point, i) => {
    const [left, across] = [
      Math.min(x(point.from), places[i][0] - 5),
      Math.max(10, x(point.to) - x(point.from)),
    ];
    return svg(
      "a",
      { href: href(point), class: point.from <= chosen && chosen <= point.to ? "chosen" : "" },
      svg(
        "title",
        {},
        `${format(point.value)} at step ${compact(point.from)}, ${point.weight} episodes`,
      ),
      svg("rect", {
        x: left,
        width: across,
        y: MARGIN.top,
        height: HEIGHT - MARGIN.top - MARGIN.bottom,
      }),
      svg("circle", { cx: places[i][0], cy: places[i][1], r: 3 }),
    );
  });
  const line = svg("polyline", { points: places.join(" ") });
  return h(
    "div",
    { className: "chart" },
    svg("svg", { viewBox: `0 0 ${width} ${HEIGHT}` }, ...grid, ...steps, line, ...targets),
  );
}

// The scenery of Blast's worlds, as path data.

/** @typedef {{index: number, colors: import("../../paint.js").Color[], stage: number}} World */
/**
 * A world's ground and its floating shape, as SVG path data. The shape is about 10 units across,
 * around (0, 0). `motion` is how far it drifts and turns in a second.
 * @typedef {[ground: string, shape: string, motion: [x: number, y: number, spin: number], isOutline?: boolean]} Scenery
 */

/** @type {(radius: number, x?: number, y?: number) => string} */
export const disc = (r, x = 0, y = 0) =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
/** @type {(count: number, part: (i: number) => string) => string} */
export const repeat = (count, part) => Array.from({ length: count }, (_, i) => part(i)).join("");
/** @type {(points: number, outer: number, inner: number) => string} */
export const star = (points, outer, inner) =>
  repeat(2 * points, (i) => {
    const [radius, angle] = [i % 2 ? inner : outer, (i * Math.PI) / points];
    return `${i ? "L" : "M"}${radius * Math.sin(angle)} ${-radius * Math.cos(angle)}`;
  }) + "z";
/** Ground that is 100 wide and ends at 100, with this edge repeated along its top. */
const edge = (/** @type {number} */ top, /** @type {string} */ part) =>
  `M0 100V${top}${part.repeat(20)}V100z`;

/** @type {Scenery[]} In the order of the worlds. */
export const SCENERIES = [
  [
    repeat(13, (i) => `M${20 + 5 * i} 72L${-70 + 20 * i} 100h.8z`) +
      repeat(5, (i) => `M0 ${72 + 1.6 * i * i}h100v.5H0z`),
    "M0-5L5 4H-5z",
    [0, -2, 0.3],
    true,
  ],
  [edge(90, "a5 6 0 0 1 10 0"), `${disc(3)}M3 0l4-3v6zM-3 0l-4-3v6z`, [0, -4, 0.6]],
  [
    edge(94, "l1-9 1.5 9 1-5 1.5 5"),
    repeat(5, (i) => disc(2, 3 * Math.sin(1.257 * i), 3 * Math.cos(1.257 * i))),
    [2, 2, 0.4],
  ],
  [edge(82, "q6-7 12 0t12 0"), "M0-5q7 8 0 9q-7-1 0-9", [0, 6, 0]],
  [
    repeat(7, (i) => `M${15 * i + 3} 100V86h-4l5-16 5 16h-4v14z`),
    "M-5 3Q-4-5 5-4Q4 5-5 3z",
    [-4, 5, 1],
  ],
  [
    "M0 100V88l14-18 10 12 18-24 16 24 12-10 14 14 16-18v32z",
    repeat(
      3,
      (i) =>
        `M${5 * Math.sin(1.047 * i)} ${5 * Math.cos(1.047 * i)}L${-5 * Math.sin(1.047 * i)} ${-5 * Math.cos(1.047 * i)}`,
    ),
    [1, 4, 0.3],
    true,
  ],
  [
    repeat(
      30,
      (i) =>
        `M${(i % 10) * 11 - 5 * (Math.floor(i / 10) % 2)} ${79 + 7 * Math.floor(i / 10)}h10v6h-10z`,
    ),
    "M-3-3h6l2 3-5 5-5-5z",
    [0, -1, 0],
  ],
  [disc(60, 30, 138), star(4, 5, 1), [-14, 0, 0]],
  ["M0 100V96L36 62l6 4 8-3 8 3 6-4 36 34v4z", "M0-6q6 7 2 10q-7 2-5-4q2-2 3-6", [1, -9, 0]],
  [edge(84, "h3v-4h3v4h3v-14l3-6 3 6v14"), "M1-6L-3 1h3l-1 5 4-7H0z", [-3, 12, 0]],
  [
    repeat(
      12,
      (i) => `M${9 * i} 100q-4-8 0-14t0-${8 + ((i * 7) % 12)}q6 9 2 ${10 + ((i * 7) % 12)}t1 12z`,
    ),
    `M-5 0q4-5 8 0q-4 5-8 0l-2-2v4z${disc(0.4, 1.5, -0.4)}`,
    [5, -1, 0],
    true,
  ],
  [
    "M20 78h60L58 96l-8-6-8 8zM42 78V66l4-6 4 6v6h4v-9l4-6 4 6v15z",
    disc(2.5, -3, 1) + disc(3.5) + disc(2.5, 3.5, 1),
    [3, 0, 0],
  ],
  [
    repeat(
      16,
      (i) => `M${(i * 37) % 90} ${70 + 2 * i}h${8 + ((i * 13) % 25)}v1.5h-${8 + ((i * 13) % 25)}z`,
    ),
    "M-6-2h7v2h-7zM-1 0h7v2h-7zM-4 3h2v2h-2z",
    [30, 0, 0],
  ],
  [
    repeat(9, (i) => `M${12 * i} 100v-${8 + ((i * 5) % 3) * 7}h2v-2h2v2h3v-2h2v2h2V100z`),
    `M-4-2h2v-2h1.5v2h1v-2H2v2h2v6h-8z`,
    [0, 3, 0.8],
  ],
  [edge(92, "h4v-20h4v20h3v-9l7 5v4"), star(9, 5, 3.8) + disc(1.5), [0, 0, 0.7], true],
  [
    repeat(8, (i) => `M${13 * i + 2} 100V80a4.5 5 0 0 1 9 0v20z`),
    disc(4.5) + star(5, 3, 1.2),
    [0, 10, 2],
    true,
  ],
  [
    "M0 100V90q25-8 50 0t50-2v12zM52 90l16-24 16 24zM30 88l9-14 9 14z",
    "M-6 0q3-3 6 0t6 0",
    [4, -0.5, 0],
    true,
  ],
  [
    repeat(14, (i) => `M0 ${7 * i + 4}h100v.35H0z`) + "M9 0h.4v100H9z",
    "M-5 2q2-9 4-2t3-1t3 2M-4 4h8",
    [0.6, 0.4, 0.1],
    true,
  ],
  [
    `${disc(9, 80, 18)}M10 100V76H6l-3-5h38l-3 5h-4v24h-3V82H13v18zM13 79h18v-3H13z`,
    star(4, 5, 1.6) + disc(0.8),
    [-5, 2, 3],
  ],
];

// Drawing the looks of a scene on a canvas, as the image renderer draws them.

/** @typedef {[number, number, number, number]} Color */
/** @typedef {[number, number]} Point */
/**
 * @typedef {{rect?: [[number, number, number, number], number, Color], disc?: [Point, number, Color],
 *   polygon?: [Point[], Color], line?: [Point[], number, Color]}} Shape
 */
/** @typedef {{name: string, ink: Color, paper: Color | null, shapes: Shape[]}} Look */

/**
 * @param {Color} color
 * @returns {string}
 */
export function css([red, green, blue, alpha]) {
  return `rgb(${red} ${green} ${blue} / ${alpha / 255})`;
}

/**
 * @param {CanvasRenderingContext2D} ctx
 * @param {Shape} shape
 * @param {number} side
 */
function paintShape(ctx, { rect, disc, polygon, line }, side) {
  ctx.beginPath();
  for (const [x, y] of polygon?.[0] ?? line?.[0] ?? []) ctx.lineTo(x * side, y * side);
  if (rect) {
    // On whole pixels, so that edges are sharp and neighbours meet.
    const [[x, y, width, height], radius] = rect;
    const [left, top, right, bottom] = [x, y, x + width, y + height].map((at) =>
      Math.round(at * side),
    );
    ctx.roundRect(left, top, Math.max(1, right - left), Math.max(1, bottom - top), radius * side);
  }
  if (disc) ctx.arc(disc[0][0] * side, disc[0][1] * side, disc[1] * side, 0, 2 * Math.PI);
  ctx.fillStyle = ctx.strokeStyle = css(
    rect?.[2] ?? disc?.[2] ?? polygon?.[1] ?? line?.[2] ?? [0, 0, 0, 0],
  );
  if (!line) return ctx.fill();
  ctx.lineWidth = line[1] * side;
  ctx.lineCap = ctx.lineJoin = "round";
  ctx.stroke();
}

/**
 * Draws one cell with these sprites in it, from back to front.
 * @param {[Look, string | null][]} sprites each with its label
 * @param {number} side in pixels
 * @returns {HTMLCanvasElement}
 */
export function tile(sprites, side) {
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const ctx = penOf(canvas);
  for (const [look, label] of sprites) {
    for (const shape of look.shapes) paintShape(ctx, shape, side);
    if (label === null) continue;
    ctx.font = `bold ${side * (label.length > 2 ? 0.38 : 0.52)}px ui-monospace, monospace`;
    Object.assign(ctx, { fillStyle: css(look.ink), textAlign: "center", textBaseline: "middle" });
    ctx.fillText(label, side / 2, side * 0.53);
  }
  return canvas;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRenderingContext2D}
 */
export function penOf(canvas) {
  const ctx = canvas.getContext("2d");
  if (!ctx) throw new Error("this browser cannot draw on a canvas");
  return ctx;
}

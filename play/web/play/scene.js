// Draws scenes, and animates the change from one to the next as the game's guide declares.

import { css, tile } from "../paint.js";
import { Surface } from "./surface.js";
import { isOn } from "./api.js";

/** @typedef {[look: string, x: number, y: number, label: string | null]} Sprite */
/** @typedef {{looks: import("../paint.js").Look[], sprites: Sprite[], size: {width: number, height: number}, background: import("../paint.js").Color}} Scene */
/** @typedef {[lookPrefix: string, animation: "glide" | "grow" | "glow" | "trail" | "overlay"][]} Animations */

/** The milliseconds that a trail takes to fade. */
const TRAIL = 520;
const FRAME = 16;

export class SceneView {
  /**
   * @param {Animations} animations
   * @param {AbortSignal} signal
   * @param {(pen: CanvasRenderingContext2D) => void} [drawOver] for an editor, whose board never scrolls
   */
  constructor(animations, signal, drawOver) {
    this.drawOver = drawOver;
    this.surface = new Surface((pen, now) => this.draw(pen, now), signal);
    this.animations = animations;
    /** @type {Map<string, import("../paint.js").Look>} */
    this.looks = new Map();
    /** @type {Map<string, HTMLCanvasElement>} */
    this.tiles = new Map();
    /** @type {{sprite: Sprite, from: number[], grows: boolean}[]} */
    this.sprites = [];
    /** @type {{x: number, y: number, time: number}[]} */
    this.trail = [];
    this.background = "";
    /** When the scene arrived, and the milliseconds that the change to it takes. */
    this.shown = 0;
    this.duration = 1;
    this.tileSide = 0;
  }

  /**
   * The prefix by which a look has an animation, if it has it.
   * @param {string} look
   * @param {Animations[0][1]} animation
   * @returns {string | undefined}
   */
  has(look, animation) {
    return this.animations.find(
      ([prefix, own]) => own === animation && look.startsWith(prefix),
    )?.[0];
  }

  /**
   * @param {Scene} scene
   * @param {number} milliseconds that the change takes; 0 for a new level
   */
  show({ looks, sprites, size, background }, milliseconds) {
    for (const look of looks) this.looks.set(look.name, look);
    const before =
      milliseconds && !isOn("reduced_effects") ? this.sprites.map(({ sprite }) => sprite) : sprites;
    const had = new Set(before.map(String));
    const movers = before.filter(([look]) => this.has(look, "glide"));
    this.sprites = sprites.map((sprite) => {
      const [look, x, y] = sprite;
      const family = this.has(look, "glide");
      /** @type {(gap: number) => Sprite | undefined} */
      const near = (gap) =>
        movers.find(
          ([own, a, b]) =>
            family && own.startsWith(family) && Math.abs(a - x) + Math.abs(b - y) === gap,
        );
      const [, ...from] = (family && (near(0) ?? near(1))) || sprite;
      const grows = Boolean(this.has(look, "grow")) && !had.has(String(sprite));
      return { sprite, from: from.map(Number), grows };
    });
    this.surface.size = [size.width, size.height];
    this.background = css(background);
    // The next frame may be moments away, and must already show the move.
    this.shown = performance.now() - FRAME;
    this.duration = milliseconds || 1;
    this.surface.wake();
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} now
   * @returns {boolean} whether anything still moves
   */
  draw(pen, now) {
    let isMoving = now < this.shown + this.duration + (this.trail.length && TRAIL);
    const [{ side, size }, done] = [this.surface, Math.min(1, (now - this.shown) / this.duration)];
    if (side !== this.tileSide) [this.tileSide, this.tiles] = [side, new Map()];
    pen.fillStyle = this.background;
    pen.fillRect(0, 0, size[0], size[1]);
    // What moves is drawn last, so that it is never under the cell that it is leaving.
    const layer = (/** @type {SceneView["sprites"][0]} */ { sprite: [look] }) =>
      this.has(look, "overlay") ? 2 : this.has(look, "glide") ? 1 : 0;
    for (const { sprite, from, grows } of this.sprites.toSorted((a, b) => layer(a) - layer(b))) {
      const [name, toX, toY, label] = sprite;
      const [look, key] = [this.looks.get(name), `${name} ${label}`];
      if (!look) continue;
      const image = this.tiles.get(key) ?? tile([[look, label]], side);
      this.tiles.set(key, image);
      const x = from[0] + (toX - from[0]) * done;
      const y = from[1] + (toY - from[1]) * done;
      const scale = grows ? 0.3 + 0.7 * done : 1;
      if (name.startsWith("player") && !this.drawOver) this.surface.focus = [x + 0.5, y + 0.5];
      if (this.has(name, "trail")) this.drawTrail(pen, x + 0.5, y + 0.5, now);
      pen.drawImage(image, x + (1 - scale) / 2, y + (1 - scale) / 2, scale, scale);
      if (this.has(name, "glow") && !grows && !isOn("reduced_effects")) {
        pen.fillStyle = `rgb(255 200 60 / ${0.08 + 0.08 * Math.sin(now / 420 + 0.9 * x + 1.3 * y)})`;
        pen.fillRect(x, y, 1, 1);
        isMoving = true;
      }
    }
    this.drawOver?.(pen);
    return isMoving;
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {number} x
   * @param {number} y
   * @param {number} now
   */
  drawTrail(pen, x, y, now) {
    this.trail = [...this.trail.filter(({ time }) => now - time < TRAIL), { x, y, time: now }];
    pen.save();
    Object.assign(pen, { globalCompositeOperation: "lighter", lineCap: "round" });
    this.trail.slice(1).forEach((to, i) => {
      const [from, life] = [this.trail[i], 1 - (now - to.time) / TRAIL];
      if (Math.hypot(to.x - from.x, to.y - from.y) > 1) return;
      pen.strokeStyle = `rgb(77 232 255 / ${0.4 * life})`;
      pen.lineWidth = 0.42 * life;
      pen.stroke(new Path2D(`M${from.x} ${from.y}L${to.x} ${to.y}`));
    });
    pen.restore();
  }
}

// The level editor. It reports strokes and draws what comes back: the draft is in `editor/mod.rs`.

import { fill, h } from "../dom.js";
import { tile } from "../paint.js";
import { call, connection, translate } from "./api.js";
import { button, tool, topBar } from "./bars.js";
import { ask, choose, isAsking, isForGame, options } from "./dialogs.js";
import { download, onDrop, pickFile, toText } from "./files.js";
import { showHelp } from "./help.js";
import { SceneView } from "./scene.js";
import { STEPS, strokeTwice } from "./surface.js";

/**
 * @typedef {{looks: import("../paint.js").Look[], floor: string, formats: string[],
 *   brushes: {name: string, values: [look: string, label: string | null][]}[],
 *   numbers: {name: string, min: number, max: number}[]}} Palette
 * @typedef {{palette: Palette, size: {width: number, height: number}, numbers: number[],
 *   things: [x: number, y: number, brush: number, value: number][], code: string | null,
 *   finding: {kind: keyof typeof SIGNS, text: string, cells: number[][]}, can_undo: boolean,
 *   can_redo: boolean, update_in: number | null}} View
 */

const SIGNS = { searching: "…", winnable: "✓", unknown: "?", wrong: "✗" };
const LONGEST_SIDE = 32;
const FILE_MEGABYTES = 4;
/** A brush with more values than this gets a list, and not a button for each. */
const MOST_VALUE_BUTTONS = 6;

export class EditorScreen {
  /**
   * @param {import("./api.js").MenuEntry} entry
   * @param {View} view
   * @param {AbortSignal} signal
   */
  constructor(entry, view, signal) {
    this.entry = entry;
    this.view = view;
    this.signal = signal;
    this.palette = view.palette;
    /** The index of the brush, where the one after the last is the eraser, and each one's value. */
    this.brush = 0;
    this.values = view.palette.brushes.map(() => 1);
    /** The cell that keys paint. It is hidden until one is pressed. @type {number[] | undefined} */
    this.cursor = undefined;
    /** @type {number | undefined} */
    this.timer = undefined;
    this.scene = new SceneView([], signal, (pen) => this.drawMarks(pen));
    this.finding = h("p", { className: "bar message", role: "status" });
    this.brushes = h("div", { className: "bar brushes" });
    this.settings = h("div", { className: "bar values" });
    this.tools = {
      undo: tool("undo", () => this.change({ change: "undo" })),
      redo: tool("redo", () => this.change({ change: "redo" })),
      size: tool("size", () => this.resize()),
      play: tool("play", () => this.play("")),
      agent: tool("agent", () => this.play("/agent")),
    };
    this.tools.agent.hidden = !entry.has_agent;
    const title = h("h1", {}, entry.game, h("small", { className: "dim" }, translate("editor")));
    const { canvas } = this.scene.surface;
    this.element = h(
      "div",
      { className: "game editor" },
      topBar(
        title,
        () => this.help(),
        () => this.more(),
      ),
      [canvas, this.finding, this.brushes, this.settings],
      h("div", { className: "bar tools" }, Object.values(this.tools)),
    );
    canvas.onpointerdown = (event) => this.beginStroke(event);
    canvas.oncontextmenu = (event) => event.preventDefault();
    addEventListener("keydown", (event) => this.press(event), { signal });
    onDrop((file) => this.open(file), signal);
    // A reload must bring the draft back, and not the level that it was started from.
    history.replaceState(history.state, "", `#${entry.game}/edit`);
    this.show(view);
    this.pick(0);
  }

  /**
   * @param {string} command
   * @param {object} [details]
   */
  async send(command, details) {
    if (!this.signal.aborted) this.show(await call(command, details));
  }

  /** @type {(change: object) => unknown} */
  change = (change) => connection.backend.isOffline || this.send("change", change);

  /** @param {View} view */
  show(view) {
    if (this.signal.aborted) return;
    const [{ looks, floor, brushes }, { size, things, finding }] = [this.palette, view];
    this.view = view;
    /** @type {import("./scene.js").Sprite[]} */
    const sprites = [];
    for (let i = 0; i < size.width * size.height; i++)
      sprites.push([floor, i % size.width, Math.floor(i / size.width), null]);
    for (const [x, y, brush, value] of things) {
      const [look, label] = brushes[brush].values[value - 1];
      sprites.push([look, x, y, label]);
    }
    this.scene.show({ looks, sprites, size, background: [0, 0, 0, 255] }, 0);
    this.finding.dataset.kind = finding.kind;
    fill(this.finding, h("span", {}, h("b", {}, SIGNS[finding.kind]), ` ${finding.text}`));
    const { undo, redo, play, agent } = this.tools;
    [undo.disabled, redo.disabled] = [!view.can_undo, !view.can_redo];
    play.disabled = agent.disabled = !view.code;
    clearTimeout(this.timer);
    if (view.update_in !== null) this.timer = setTimeout(() => this.send("update"), view.update_in);
  }

  /** @param {CanvasRenderingContext2D} pen */
  drawMarks(pen) {
    const { width, height } = this.view.size;
    const rows = Array.from({ length: height + 1 }, (_, y) => `M0 ${y}h${width}`);
    const columns = Array.from({ length: width + 1 }, (_, x) => `M${x} 0v${height}`);
    Object.assign(pen, { strokeStyle: "#ffffff20", lineWidth: 0.03 });
    pen.stroke(new Path2D([...rows, ...columns].join("")));
    for (const [x, y] of this.view.finding.cells)
      strokeTwice(pen, `M${x + 0.2} ${y + 0.2}l.6 .6m0-.6l-.6 .6`, "#ff5a47");
    if (this.cursor) strokeTwice(pen, `M${this.cursor[0]} ${this.cursor[1]}h1v1h-1z`, "#fff");
  }

  /**
   * Takes a brush, with the value that it had last unless one is given.
   * @param {number} index
   * @param {number} [value]
   */
  pick(index, value = this.values[index]) {
    const { brushes, floor } = this.palette;
    const all = [...brushes, { name: translate("eraser"), values: [] }];
    const focused = [...this.element.querySelectorAll("button, select")].findIndex(
      (it) => it === document.activeElement,
    );
    [this.brush, this.values[index]] = [index, value];
    /** @type {(name: string, thing: [string, string | null] | undefined, isPicked: boolean, onclick: () => void) => HTMLElement} */
    const swatch = (name, thing, isPicked, onclick) => {
      const layers = [[floor, null], ...(thing ? [thing] : [])].map(([look, label]) => [
        this.scene.looks.get(String(look)),
        label,
      ]);
      const picture = tile(/** @type {Parameters<typeof tile>[0]} */ (layers), 72);
      const element = button(thing ? picture : "⌫", onclick);
      element.setAttribute("aria-label", (element.title = name));
      element.setAttribute("aria-pressed", String(isPicked));
      return element;
    };
    fill(
      this.brushes,
      all.map(({ name, values }, i) =>
        swatch(name, values[this.values[i] - 1], i === index, () => this.pick(i)),
      ),
    );
    const { name, values } = all[index];
    const items = values.map(([, label], i) =>
      h("option", { selected: i + 1 === value }, label ?? i + 1),
    );
    const list = h("select", { "aria-label": name }, items);
    list.onchange = () => this.pick(index, list.selectedIndex + 1);
    const buttons = values
      .slice(0, MOST_VALUE_BUTTONS)
      .map((thing, i) =>
        swatch(`${name} ${i + 1}`, thing, i + 1 === value, () => this.pick(index, i + 1)),
      );
    const choice = values.length > MOST_VALUE_BUTTONS ? list : values.length > 1 && buttons;
    fill(this.settings, h("b", {}, name), choice);
    /** @type {HTMLElement | undefined} */ (
      this.element.querySelectorAll("button, select")[focused]
    )?.focus();
  }

  /**
   * @param {number[][]} cells
   * @param {boolean} erases
   * @param {boolean} goesOn whether this is a later part of a stroke
   */
  paint(cells, erases, goesOn) {
    const hasBrush = !erases && this.brush < this.palette.brushes.length;
    const brush = hasBrush ? [this.brush, this.values[this.brush]] : null;
    const inside = cells.filter((cell) => cell.every((at) => at >= 0));
    this.change({ change: "paint", cells: inside, brush, goes_on: goesOn });
  }

  /** @param {PointerEvent} down */
  beginStroke(down) {
    if (!down.isPrimary) return;
    const { surface } = this.scene;
    const [{ canvas }, erases] = [surface, down.button === 2];
    let last = surface.place(down).map(Math.floor);
    this.cursor = undefined;
    this.paint([last], erases, false);
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (move) => {
      const [from, to] = [last, surface.place(move).map(Math.floor)];
      const length = Math.max(...to.map((at, axis) => Math.abs(at - from[axis])));
      if (move.pointerId !== down.pointerId || !length) return;
      // A quick stroke skips cells between two events.
      const cells = Array.from({ length }, (_, i) =>
        to.map((at, axis) => Math.round(from[axis] + ((at - from[axis]) * (i + 1)) / length)),
      );
      last = to;
      this.paint(cells, erases, true);
    };
    canvas.onlostpointercapture = ({ pointerId }) =>
      pointerId === down.pointerId && (canvas.onpointermove = null);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const [key, count] = [event.key.toLowerCase(), this.palette.brushes.length + 1];
    const isUndoKey = key === "z" && (event.ctrlKey || event.metaKey) && !isAsking();
    if (!isForGame(event) && !isUndoKey) return;
    const [step, { width, height }] = [STEPS[key], this.view.size];
    const cursor = (this.cursor ?? [0, 0]).map((at, axis) =>
      Math.max(0, Math.min([width, height][axis] - 1, at + (step?.[axis] ?? 0))),
    );
    if (step) this.cursor = cursor;
    else if ([" ", "enter", "delete", "backspace"].includes(key))
      this.paint([(this.cursor = cursor)], ["delete", "backspace"].includes(key), false);
    else if (key === "," || key === ".")
      this.pick((this.brush + count + (key === "," ? -1 : 1)) % count);
    else if (key === "y" || (isUndoKey && event.shiftKey)) this.change({ change: "redo" });
    else if (key === "u" || isUndoKey) this.change({ change: "undo" });
    else if (key === "p") this.play("");
    else if (key === "m") location.hash = "";
    else if (key === "?") this.help();
    else return;
    // The arrows lead back to the board from a button that Tab has reached.
    if (step && document.activeElement instanceof HTMLElement) document.activeElement.blur();
    this.scene.surface.wake();
    event.preventDefault();
  }

  /** @param {string} ending of the address */
  play(ending) {
    if (this.view.code) location.hash = `${this.entry.game}/level/${this.view.code}${ending}`;
  }

  async resize() {
    const { size, numbers } = this.view;
    const fields = [
      { name: translate("width"), min: 1, max: LONGEST_SIDE, value: size.width },
      { name: translate("height"), min: 1, max: LONGEST_SIDE, value: size.height },
      ...this.palette.numbers.map((number, i) => ({ ...number, value: numbers[i] })),
    ];
    const lists = fields.map(({ min, max, value }) => {
      const all = Array.from({ length: max - min + 1 }, (_, i) => min + i);
      return h(
        "select",
        {},
        all.map((own) => h("option", { selected: own === value }, own)),
      );
    });
    const labels = fields.map(({ name }, i) => h("label", {}, name, lists[i]));
    if ((await ask(translate("size"), labels, [translate("ok"), translate("cancel")])) !== 0)
      return;
    const [width, height, ...rest] = lists.map(({ value }) => Number(value));
    this.change({ change: "resize", width, height });
    rest.forEach((value, index) => this.change({ change: "number", index, value }));
  }

  /** @param {File} file */
  async open(file) {
    await this.change({ change: "file", text: await toText(file, FILE_MEGABYTES) });
  }

  async share() {
    const value = `${location.origin}${location.pathname}#${this.entry.game}/level/${this.view.code}`;
    const input = h("input", {
      value,
      readOnly: true,
      autofocus: true,
      "aria-label": translate("share"),
    });
    input.onfocus = () => input.select();
    // A page that is not served securely has no clipboard, and its link is copied from the field.
    const copy =
      navigator.clipboard && button(translate("copy"), () => navigator.clipboard.writeText(value));
    await ask(
      translate("share"),
      [translate("share_note"), input, h("p", {}, copy)],
      [translate("close")],
    );
  }

  startFrom() {
    const { stars, modes } = this.entry;
    /** @type {(text: string, change: object) => import("./dialogs.js").Choice} */
    const choice = (text, change) => [text, () => this.change(change)];
    const pools = modes.filter(({ mode }) => !["campaign", "daily"].includes(mode));
    return choose(translate("start_from"), [
      ...pools.map(({ mode, label }) =>
        choice(translate("random_level", { mode: label }), { change: "random", mode }),
      ),
      ...stars.map((_, index) =>
        choice(translate("level_of", { number: index + 1, count: stars.length }), {
          change: "builtin",
          index,
        }),
      ),
    ]);
  }

  more() {
    const isLevel = Boolean(this.view.code);
    /** @type {(format: string) => import("./dialogs.js").Choice} */
    const save = (format) =>
      isLevel && [
        translate("save_as", { format: `.${format}` }),
        async () => {
          const { text } = await call("level_file", { format });
          download(`${this.entry.game.toLowerCase()}-level.${format}`, text);
        },
      ];
    return choose(translate("editor"), [
      isLevel && [translate("share"), () => this.share()],
      ...this.palette.formats.map(save),
      [translate("open_level"), async () => this.open(await pickFile())],
      [translate("start_from"), () => this.startFrom()],
      [translate("clear"), () => this.change({ change: "clear" })],
      [translate("options"), options],
    ]);
  }

  help() {
    const [rules, keys] = [translate("editor_help"), translate("editor_keys")];
    showHelp(translate("editor"), { rules, tips: [] }, { gestures: translate("paint_help"), keys });
  }
}

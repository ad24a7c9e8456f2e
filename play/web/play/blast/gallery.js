// The gallery of worlds.

import { h } from "../../dom.js";
import { css, penOf } from "../../paint.js";
import { menu, translate } from "../api.js";
import { ask } from "../dialogs.js";
import { picture } from "./backdrop.js";
import { blockPicture } from "./materials.js";

/**
 * @param {(number | null)[]} locks the lines that would unlock each world
 * @param {number} opening
 * @returns {Promise<number>} the world that was chosen, or less than 0
 */
export async function gallery(locks, opening) {
  const cards = menu.worlds.map(({ name, colors }, index) => {
    const [canvas, lines] = [picture(280, 170, { index, colors, stage: 3 }, true), locks[index]];
    for (const i of [0, 1, 2])
      penOf(canvas).drawImage(blockPicture(index, 52, css(colors[i % 2])), 62 + 52 * i, 40);
    const properties = {
      disabled: lines !== null,
      "aria-pressed": String(index === opening),
      onclick: () => card.closest("dialog")?.close(String(index + 1)),
    };
    const lock = lines !== null && translate("locked", { lines });
    const remark = lock || (index === opening && translate("opens_here"));
    /** @type {HTMLButtonElement} */
    const card = h("button", properties, canvas, h("b", {}, name), remark);
    return card;
  });
  const content = [translate("gallery_note"), h("div", { className: "gallery" }, cards)];
  return (await ask(translate("worlds"), content, [translate("close")], "wide")) - 1;
}

// One episode, or two side by side.

import { h } from "../dom.js";
import { Player } from "../player.js";
import { get, request } from "./api.js";
import {
  address,
  chips,
  date,
  deleteButton,
  failure,
  heading,
  link,
  number,
  optionChips,
} from "./parts.js";

/**
 * @param {number} id
 * @returns {Promise<void>}
 */
async function download(id) {
  const href = URL.createObjectURL(await (await request(`episodes/${id}/download`)).blob());
  h("a", { href, download: `episode-${id}.bgr` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {import("./api.js").Episode} episode
 * @returns {HTMLElement}
 */
function facts(episode) {
  const { run, player, level, env: game } = episode;
  const help = [episode.undo && "undo", episode.hints && "hints", episode.bot && "a bot"].filter(
    Boolean,
  );
  /** @type {[string, import("../dom.js").Child | import("../dom.js").Child[]][]} */
  const rows = [
    ["Player", [link(player, "episodes", { player }), episode.class && ` (${episode.class})`]],
    ["Run", run && link(run, "run", { name: run })],
    ["Level", link(level, "episodes", { game, level })],
    ["Return", number(episode.return, 3)],
    ["Training step", episode.training_step === null ? null : number(episode.training_step)],
    ["Helped by", help.join(", ")],
    ["Recorded", date(episode.time)],
    ["Seed", episode.episode_seed],
    ["Tags", episode.tags.length ? chips(episode.tags) : null],
    ["Options", optionChips(episode.options)],
  ];
  const shown = rows
    .filter(([, value]) => value)
    .map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("dl", { className: "card facts" }, shown);
}

/**
 * @param {import("./parts.js").Context} context
 * @returns {Promise<Node[]>}
 */
export async function watchPage({ query, onLeave }) {
  const [id, vs] = [Number(query.id), query.vs];
  const second =
    vs && (vs === "solver" ? `episodes/${id}/solver` : `episodes/${Number(vs)}/frames`);
  const routes = [`episodes/${id}`, `episodes/${id}/frames`, ...(second ? [second] : [])];
  const [episode, ...films] = await Promise.all(routes.map((route) => get(route)));

  // The address always names the frame that stands, so that it can be sent to someone.
  const player = new Player(films, (step) =>
    history.replaceState(null, "", address("watch", { id, vs, step })),
  );
  onLeave(() => player.close());
  if (query.step) player.seek(Number(query.step));
  else if (!matchMedia("(prefers-reduced-motion)").matches) player.toggle();

  /** @type {(text: string, page: string, query: import("./api.js").Query) => HTMLElement} */
  const button = (text, page, query) =>
    h("a", { className: "button", href: address(page, query) }, text);
  const save = h(
    "button",
    { onclick: () => download(id).catch((error) => save.after(failure(error))) },
    "Download",
  );
  const actions = [
    vs
      ? button("Alone", "watch", { id })
      : button("Beside the solver", "watch", { id, vs: "solver" }),
    button("Beside another", "episodes", { game: episode.env, level: episode.level, beside: id }),
    save,
    deleteButton(`episode ${id}`, `episodes/${id}`, "episodes"),
  ];
  return [
    heading(`Episode ${id}`, h("div", { className: "actions" }, actions)),
    player.element,
    facts(episode),
  ];
}

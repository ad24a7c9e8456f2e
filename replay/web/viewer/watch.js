// One episode, or two side by side.

import { h } from "../dom.js";
import { Player } from "../player.js";
import { BAD_ADDRESS, get, request } from "./api.js";
import { copyLinkButton } from "./copy.js";
import { deleteButton } from "./deletion.js";
import { diagnosisLine } from "./diagnosis.js";
import {
  address,
  chips,
  date,
  failure,
  heading,
  link,
  number,
  optionChips,
  runLink,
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
  const { player, level, env: game } = episode;
  const help = [episode.undo && "undo", episode.hints && "hints", episode.bot && "a bot"].filter(
    Boolean,
  );
  /** @type {[string, import("../dom.js").Child | import("../dom.js").Child[]][]} */
  const rows = [
    [
      "Player",
      [
        link(player, "episodes", { player }),
        episode.class && ` (${episode.class.replace("_", " ")})`,
      ],
    ],
    ["Run", runLink(episode)],
    ["Level", link(level, "episodes", { game, level })],
    ["Split", episode.split],
    ["Leaderboard", episode.ranked && link("part of an entry", "leaderboards", { game })],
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
  if (!/^\d{1,15}$/.test(query.id ?? "") || !/^(\d{1,15}|solver|)$/.test(query.vs ?? ""))
    throw new Error(BAD_ADDRESS);
  if (!/^\d{0,15}$/.test(query.from ?? "")) throw new Error(BAD_ADDRESS);
  const [id, vs, from] = [Number(query.id), query.vs, query.from];
  const solver = `episodes/${id}/solver?from=${Number(from ?? 0)}`;
  const second = vs && (vs === "solver" ? solver : `episodes/${Number(vs)}/frames`);
  const routes = [`episodes/${id}`, `episodes/${id}/frames`, ...(second ? [second] : [])];
  const [episode, ...playbacks] = await Promise.all(routes.map((route) => get(route)));

  const [compare, pick] = [vs ? "Alone" : "Beside the solver", "Beside another"].map((text) =>
    h("a", { className: "button" }, text),
  );
  const player = new Player(playbacks, {
    onShow(step) {
      compare.href = address("watch", { id, vs: vs ? null : "solver", step });
      const { env: game, level } = episode;
      pick.href = address("episodes", { game, level, beside: id, step });
    },
    // The URL names the paused step, so that a link opens at the same frame.
    onPause: (step) =>
      history.replaceState(history.state, "", address("watch", { id, vs, from, step })),
  });
  onLeave(() => player.close());
  if (query.step) player.seek(Number(query.step));
  else if (!matchMedia("(prefers-reduced-motion)").matches) player.toggle();

  const save = h("button", {}, "Download");
  save.onclick = () => download(id).catch((error) => save.after(failure(error)));
  const actions = [
    compare,
    pick,
    copyLinkButton(() => player.pauseAt(player.index)),
    save,
    deleteButton({ what: `episode ${id}`, route: `episodes/${id}`, page: "episodes" }),
  ];
  return [
    heading(`Episode ${id}`, h("div", { className: "actions" }, actions)),
    player.element,
    ...(["lost", "truncated"].includes(episode.status) ? [diagnosisLine(id, player)] : []),
    facts(episode),
  ];
}

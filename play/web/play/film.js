// Episodes to watch: the menu's moving samples, a replay file, and a game beside the solver's.

import { fill, h } from "../dom.js";
import { Screen, words } from "../playback.js";
import { Player } from "../player.js";
import { call, isOn, menu, translate } from "./api.js";
import { ask } from "./dialogs.js";
import { toBase64 } from "./files.js";

/** @typedef {{playbacks: import("../playback.js").Playback[], episodes?: number}} Film */

const REPLAY_MEGABYTES = 10;
/** @type {(milliseconds: number) => Promise<void>} */
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * @param {number} ticket
 * @returns {Promise<Film | undefined>} nothing if its screen has been left
 */
async function collect(ticket) {
  for (;;) {
    const answer = await call("film", { ticket });
    if (answer.playbacks) return answer;
    if (answer.is_lost) return undefined;
    await sleep(40);
  }
}

/** @type {Map<string, Film | undefined>} */
const samples = new Map();

/**
 * Puts the solver's play of a game into `frame`, where it loops until `signal`.
 * @param {string} game
 * @param {HTMLElement} frame
 * @param {AbortSignal} signal
 */
export async function showSample(game, frame, signal) {
  if (!samples.get(game)) samples.set(game, await collect((await call("sample", { game })).ticket));
  const playback = samples.get(game)?.playbacks[0];
  if (!playback) return;
  const [screen, { frames }] = [new Screen(playback), playback];
  fill(frame, screen.canvas);
  (async () => {
    for (let index = 0; !signal.aborted; index = (index + 1) % frames.length) {
      screen.show(isOn("reduced_effects") ? 0 : frames[index].step);
      await sleep(1000 * (index === frames.length - 1 ? 1.2 : (frames[index].pace ?? 0.35)));
    }
  })();
}

/**
 * Shows a film in a dialog, once its job has made it.
 * @param {string} title
 * @param {number} ticket
 * @param {(episode: number) => Promise<number>} [other] gives the ticket of another episode
 */
export async function showFilm(title, ticket, other) {
  for (const key of /** @type {(keyof typeof words)[]} */ (Object.keys(words)))
    words[key] = menu.messages[`film_${key}`];
  const stage = h("div", { tabIndex: -1, autofocus: true }, translate("thinking"));
  const input = h("input", { type: "number", min: "0", value: "0" });
  const picker = h("label", { hidden: true });
  /** @type {Player | undefined} */
  let player;
  /** @param {number} ticket */
  const load = async (ticket) => {
    const film = await collect(ticket).catch((error) => {
      player?.close();
      fill(stage, h("p", { className: "failure", role: "alert" }, error.message));
    });
    if (!film || !stage.isConnected) return;
    player?.close();
    player = new Player(film.playbacks, { within: stage });
    fill(stage, player.element);
    if (!isOn("reduced_effects")) player.toggle();
    if (!picker.hidden || (film.episodes ?? 1) < 2) return;
    const last = Number(film.episodes) - 1;
    [picker.hidden, input.max] = [false, String(last)];
    fill(picker, translate("episode", { last }), input);
  };
  input.onchange = async () =>
    other && input.value && input.reportValidity() && load(await other(input.valueAsNumber));
  load(ticket);
  await ask(title, [picker, stage], [translate("close")], other ? "wide" : "wide own-game");
  player?.close();
}

/** @param {File} file */
export async function showReplay(file) {
  const base64 = await toBase64(file, REPLAY_MEGABYTES);
  /** @type {(episode: number) => Promise<number>} */
  const ticket = async (episode) => (await call("watch", { base64, episode })).ticket;
  await showFilm(file.name, await ticket(0), ticket);
}

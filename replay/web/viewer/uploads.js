// Sending replay files, and the list of those that were sent.

import { fill, h } from "../dom.js";
import { send } from "./api.js";
import { deleteButton } from "./deletion.js";
import { compact, counted, date, failure, heading, link, number, runName } from "./parts.js";
import { pagedTable } from "./table.js";

/**
 * @typedef {{id: number, time: string, bytes: number, episodes: number, players: string[],
 *   runs: {id: string, name: string}[]}} Upload
 * @typedef {{id: number, episodes: number, stored: number, ranked: number,
 *   unranked: {player: string, run: string | null, reason: string}[]}} Receipt
 */

/** The result of each upload. It outlives the page, which is drawn again after every upload. */
const outcomes = h("ul", { className: "outcomes", "aria-live": "polite" });

/**
 * @param {Receipt} receipt
 * @returns {import("../dom.js").Child[]}
 */
function describeReceipt({ id, episodes, stored, ranked, unranked }) {
  const all = link(counted(episodes, "episode"), "episodes", { upload: id });
  const what = !stored
    ? ["was here already: ", all]
    : ["is verified and stored: ", stored < episodes && `${number(stored)} new of `, all];
  const board = ranked ? [", on a ", link("leaderboard", "leaderboards")] : [];
  const reasons = unranked.map(({ player, run, reason }) =>
    h(
      "p",
      { className: "unranked" },
      `The test of ${player}${run ? ` · ${run}` : ""} is not ranked: ${reason}.`,
    ),
  );
  return [...what, ...board, ...reasons];
}

/**
 * @param {File[]} files
 * @returns {Promise<void>}
 */
export async function upload(files) {
  for (const file of files) {
    const outcome = h("span", { className: "dim" }, "is being played again…");
    outcomes.prepend(h("li", {}, h("b", {}, file.name), " ", outcome));
    try {
      fill(outcome, describeReceipt(await send("replays", { method: "POST", body: file })));
    } catch (error) {
      fill(outcome, "was not stored:", failure(error));
    }
  }
  dispatchEvent(new CustomEvent("refresh"));
}

/** @returns {Promise<Node[]>} */
export async function uploadsPage() {
  const picker = h("input", {
    type: "file",
    multiple: true,
    onchange: () => upload([...(picker.files ?? [])]),
  });
  const zone = h(
    "label",
    { className: "dropzone" },
    h("b", {}, "Drop replay files anywhere, or choose some"),
    "Each is played again, and stored whole or not at all.",
    picker,
  );
  /** @type {import("./table.js").Column<Upload>[]} */
  const columns = [
    ["Upload", ({ id }) => link(`#${id}`, "episodes", { upload: id }), "opens lead"],
    [
      "Run",
      ({ runs }, rows) => {
        const all = rows.flatMap((row) => row.runs);
        return runs.flatMap((run, i) => [
          i > 0 && ", ",
          link(runName(run, all), "run", { id: run.id }),
        ]);
      },
      "name",
    ],
    ["Player", (row) => row.players.join(", "), "name"],
    ["Episodes", (row) => number(row.episodes), "number"],
    ["Bytes", (row) => compact(row.bytes), "number"],
    ["Time", (row) => date(row.time), "dim bare"],
    [
      "",
      ({ id, episodes }) =>
        deleteButton({
          what: `upload ${id}, with ${counted(episodes, "episode")},`,
          route: `replays/${id}`,
          page: "uploads",
        }),
      "number bare",
    ],
  ];
  return [
    heading("Uploads"),
    zone,
    outcomes,
    await pagedTable(["replays", {}], (page) => page.uploads, columns, h("div")),
  ];
}

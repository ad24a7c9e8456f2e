// Sending replay files, and the list of those that were sent.

import { fill, h } from "../dom.js";
import { request } from "./api.js";
import {
  compact,
  date,
  deleteButton,
  failure,
  heading,
  link,
  number,
  pagedTable,
} from "./parts.js";

/** @typedef {{id: number, time: string, bytes: number, episodes: number}} Upload */

/** What became of each file. It outlives the page, which is drawn again after every upload. */
const outcomes = h("ul", { className: "outcomes", "aria-live": "polite" });

/**
 * @param {File[]} files
 * @returns {Promise<void>}
 */
export async function upload(files) {
  for (const file of files) {
    const outcome = h("span", { className: "dim" }, "is being played again…");
    outcomes.prepend(h("li", {}, h("b", {}, file.name), " ", outcome));
    try {
      const { id, episodes, duplicate, ranked } = await (
        await request("replays", { method: "POST", body: file })
      ).json();
      const verdict = duplicate ? "was here already: " : "is verified and stored: ";
      fill(
        outcome,
        verdict,
        link(`${number(episodes)} episodes`, "episodes", { upload: id }),
        ranked > 0 && [", on a ", link("leaderboard", "leaderboards")],
      );
    } catch (error) {
      fill(outcome, "was refused:", failure(error));
    }
  }
  dispatchEvent(new Event("refresh"));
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
  /** @type {import("./parts.js").Column<Upload>[]} */
  const columns = [
    ["Upload", ({ id }) => link(`#${id}`, "episodes", { upload: id }), "opens"],
    ["Episodes", (row) => number(row.episodes), "number"],
    ["Bytes", (row) => compact(row.bytes), "number wide"],
    ["Time", (row) => date(row.time), "wide dim"],
    ["", ({ id }) => deleteButton(`upload ${id}`, `replays/${id}`, "uploads"), "number"],
  ];
  return [
    heading("Uploads"),
    zone,
    outcomes,
    await pagedTable(["replays", "uploads", {}], columns, h("div")),
  ];
}

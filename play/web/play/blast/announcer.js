// The voice of Blast. It speaks English in every language.

import { isOn } from "../api.js";
import { duck } from "../sound.js";

/** The least milliseconds between any two announcements, and between two of a frequent one. */
const GAP = 6500;
const FREQUENT_GAP = 45_000;

/** @type {Record<string, string | undefined>} */
const CALLS = {
  perfect_round: "A perfect round!",
  clean_sweep: "Not a block left!",
  brilliant: "Brilliant!",
  close_one: "That was close!",
  personal_best: "A new record!",
  blockbuster: "Blockbuster!",
  legendary: "Legendary!",
  unstoppable: "Nothing can stop you!",
  on_fire: "You are on fire!",
  finish: "What a finish!",
  in_the_zone: "In the zone!",
  cross_strike: "Right across!",
  triple_hit: "Three at once!",
  room: "Room to breathe.",
  world: "Welcome to",
  eclipse: "The eclipse falls on",
  million: "One million points!",
  hundred_thousand: "A hundred thousand!",
  level: "Level up! Have a revive.",
  jewel: "Gold!",
  combo_25: "Twenty-five in a row!",
  combo_50: "Fifty! Who are you?",
  revived: "Back in the game!",
  saved: "The combo lives!",
  over: "Game over. Well played.",
};
const FREQUENT = ["brilliant", "clean_sweep", "on_fire", "cross_strike", "finish", "jewel"];

/**
 * What the announcer could say about a move, the most important first.
 * @param {import("./board.js").State} before
 * @param {import("./board.js").State} now
 * @returns {(string | false | null | undefined)[]}
 */
export function announcements(before, now) {
  /** @type {(key: "score" | "combo", mark: number) => boolean} */
  const passes = (key, mark) => before[key] < mark && now[key] >= mark;
  const accepted = now.effects?.accepted;
  return [
    now.status !== "playing" && "over",
    passes("score", 1e6) && "million",
    before.world.name !== now.world.name &&
      (now.world.name.includes("ECLIPSE") ? "eclipse" : "world"),
    passes("combo", 50) && "combo_50",
    passes("combo", 25) && "combo_25",
    passes("score", 1e5) && "hundred_thousand",
    accepted && (before.offer === "combo" ? "saved" : "revived"),
    now.effects?.banner,
    now.level > before.level && "level",
    now.effects?.cleared.some((cell) => before.board.jewels.includes(cell)) && "jewel",
  ];
}

export class Announcer {
  constructor() {
    /** @type {Map<string, number>} when each call was last made */
    this.made = new Map();
  }

  /**
   * The first of these calls that may be made now, if any.
   * @param {(string | false | null | undefined)[]} calls
   * @param {number} now in milliseconds
   * @returns {string | undefined}
   */
  choose(calls, now) {
    if (now - Math.max(...this.made.values()) < GAP) return undefined;
    const mayRepeat = (/** @type {string} */ call) =>
      !FREQUENT.includes(call) || now - (this.made.get(call) ?? -Infinity) >= FREQUENT_GAP;
    const call = calls.find((call) => call && mayRepeat(call)) || undefined;
    if (call) this.made.set(call, now);
    return call;
  }

  /**
   * @param {(string | false | null | undefined)[]} calls
   * @param {string} world its name
   */
  announce(calls, world) {
    const call = isOn("sound") && !document.hidden && this.choose(calls, performance.now());
    if (!call || !window.speechSynthesis) return;
    const words = ["world", "eclipse"].includes(call)
      ? `${CALLS[call]} ${world.split(",")[0]}!`
      : CALLS[call];
    speechSynthesis.speak(
      Object.assign(new SpeechSynthesisUtterance(words), { lang: "en", rate: 1.05 }),
    );
    duck(2000);
  }
}

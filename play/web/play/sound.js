// Sounds and music, all synthesised. Nothing plays before the first input, or in a hidden tab.

import { isOn } from "./api.js";

/** @typedef {[wave: OscillatorType, seconds: number, ...notes: number[]]} Tune notes in semitones from A 440 */

/** @type {AudioContext | undefined} */
let audio;
/** The music is lowered until this time, in milliseconds. */
let duckedUntil = 0;

// Safari lets sound start when a finger lifts, and not when it comes down.
for (const input of ["pointerup", "keydown"])
  addEventListener(input, () => (audio ??= new AudioContext()).resume());
document.addEventListener("visibilitychange", () =>
  document.hidden ? audio?.suspend() : audio?.resume(),
);

/**
 * @param {OscillatorType} type
 * @param {number} note
 * @param {number} delay in seconds
 * @param {number} seconds
 * @param {number} volume
 */
function playNote(type, note, delay, seconds, volume) {
  if (audio?.state !== "running") return;
  const [start, gain] = [audio.currentTime + delay, new GainNode(audio, { gain: 0 })];
  const oscillator = new OscillatorNode(audio, { type, frequency: 440 * 2 ** (note / 12) });
  gain.gain
    .setValueAtTime(0, start)
    .linearRampToValueAtTime(volume, start + 0.008)
    .exponentialRampToValueAtTime(0.0005, start + seconds);
  oscillator.connect(gain).connect(audio.destination);
  oscillator.start(start);
  oscillator.stop(start + seconds);
}

/** @param {Tune} tune */
export function play([wave, seconds, ...notes]) {
  const volume = wave === "sine" || wave === "triangle" ? 0.16 : 0.05;
  if (isOn("sound")) notes.forEach((note, i) => playNote(wave, note, 0.055 * i, seconds, volume));
}

/** @param {number} milliseconds */
export function vibrate(milliseconds) {
  if (isOn("vibration") && audio) navigator.vibrate?.(milliseconds);
}

/** @param {number} milliseconds for how long to lower the music */
export function duck(milliseconds) {
  duckedUntil = performance.now() + milliseconds;
}

/**
 * Plays a bass and an arpeggio over four chords, until `signal`.
 * @param {() => {key: number, energy: number}} getStyle asked before each note; energy is from 0 to 3
 * @param {AbortSignal} signal
 */
export function music(getStyle, signal) {
  const chords = [
    [0, 3, 7],
    [-4, 0, 3],
    [3, 7, 10],
    [-2, 2, 5],
  ];
  let beat = 0;
  (function next() {
    if (signal.aborted) return;
    const [{ key, energy }, chord] = [getStyle(), chords[(beat >> 4) % chords.length]];
    const [volume, root] = [performance.now() < duckedUntil ? 0.012 : 0.045, (key * 5) % 12];
    if (isOn("music") && beat % 4 === 0)
      playNote("triangle", root + chord[0] - 36, 0, 0.7, 2 * volume);
    const note = root + chord[(beat * (1 + (key % 2))) % 3] - (energy > 1 && beat % 2 ? 0 : 12);
    if (isOn("music") && (energy > 0 || beat % 2 === 0)) playNote("sine", note, 0, 0.35, volume);
    beat += 1;
    setTimeout(next, 230 - 22 * energy);
  })();
}

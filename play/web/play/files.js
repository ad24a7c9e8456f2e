// Files to and from the person's device.

import { h } from "../dom.js";
import { translate } from "./api.js";

/**
 * @param {string} name
 * @param {BlobPart} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @returns {Promise<File>} it stays pending if the person picks none */
export function pickFile() {
  return new Promise((resolve) => {
    const input = h("input", { type: "file" });
    input.onchange = () => input.files?.length && resolve(input.files[0]);
    input.click();
  });
}

/**
 * Has `take` called with each file that is dropped on the page, until `signal`.
 * @param {(file: File) => unknown} take
 * @param {AbortSignal} signal
 */
export function onDrop(take, signal) {
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  /** @param {DragEvent} event */
  const drop = (event) => {
    event.preventDefault();
    if (event.dataTransfer?.files.length) take(event.dataTransfer.files[0]);
  };
  addEventListener("drop", drop, { signal });
}

/**
 * @param {File} file
 * @param {number} limit in megabytes
 * @param {"readAsText" | "readAsDataURL"} method
 * @returns {Promise<string>}
 */
function read(file, limit, method) {
  return new Promise((resolve, reject) => {
    const { name, size } = file;
    if (size > limit * 1e6) throw new Error(translate("file_large", { name, limit }));
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader[method](file);
  });
}

/**
 * Unlike `File.text`, this follows a byte order mark, and so reads UTF-16 too.
 * @type {(file: File, limit: number) => Promise<string>}
 */
export const toText = (file, limit) => read(file, limit, "readAsText");

/** @type {(file: File, limit: number) => Promise<string>} */
export const toBase64 = async (file, limit) =>
  (await read(file, limit, "readAsDataURL")).split("base64,")[1] ?? "";

/** @type {(base64: string) => Uint8Array<ArrayBuffer>} */
export const fromBase64 = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

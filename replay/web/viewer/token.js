// The service's token, and the dialog that asks for it.

import { h } from "../dom.js";
import { tabStorage } from "./storage.js";

/** Behind a proxy, several services may share one origin and so one storage. */
const KEY = `bitgym-token ${new URL(".", location.href).pathname}`;
/** @type {Promise<boolean> | undefined} */
let asking;

/** @type {() => string | null} */
export const token = () => tabStorage.get(KEY);

/**
 * Requests that are refused together share one dialog.
 * @returns {Promise<boolean>} whether a token was given
 */
export function askForToken() {
  return (asking ??= showDialog().finally(() => (asking = undefined)));
}

/** @returns {Promise<boolean>} */
function showDialog() {
  const input = h("input", {
    type: "password",
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    title: "A token is one word of ASCII letters, digits and signs.",
    "aria-label": "Token",
  });
  const buttons = h(
    "p",
    { className: "actions" },
    h("button", { className: "primary" }, "Use token"),
    h("button", { type: "button", onclick: () => dialog.close() }, "Cancel"),
  );
  const form = h(
    "form",
    {},
    h("h2", {}, "This service needs its token"),
    h("p", {}, token() ? "That token was not accepted." : "Ask whoever runs it."),
    input,
    buttons,
  );
  const dialog = h("dialog", { className: "token" }, form);
  form.onsubmit = (event) => {
    event.preventDefault();
    tabStorage.set(KEY, input.value.trim());
    dialog.close("given");
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "given");
    };
  });
}

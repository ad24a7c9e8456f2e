// The button that copies a page's link.

import { fill, h } from "../dom.js";

/**
 * @param {string} text
 * @returns {Promise<boolean>} whether it is on the clipboard
 */
async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // Over plain http there is no `navigator.clipboard`, but a selection can still be copied.
    const field = h("textarea", { className: "unseen", value: text, readOnly: true });
    const focused = document.activeElement;
    document.body.append(field);
    field.select();
    const isCopied = document.execCommand("copy");
    field.remove();
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    return isCopied;
  }
}

/**
 * @param {() => void} [prepare] brings the page's address up to date
 * @returns {HTMLButtonElement}
 */
export function copyLinkButton(prepare) {
  const button = h("button", { "aria-live": "polite" }, "Copy link");
  button.onclick = async () => {
    prepare?.();
    if (!(await copy(location.href))) return prompt("Copy this link:", location.href);
    fill(button, "Link copied");
    setTimeout(() => fill(button, "Copy link"), 2000);
  };
  return button;
}

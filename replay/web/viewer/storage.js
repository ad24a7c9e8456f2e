// Web storage with a fallback: where it is blocked or full, a value is kept in memory.

/** @param {"localStorage" | "sessionStorage"} kind */
function storage(kind) {
  /** @type {Map<string, string>} */
  const unsaved = new Map();
  return {
    /** @type {(key: string) => string | null} */
    get(key) {
      try {
        return unsaved.get(key) ?? window[kind].getItem(key);
      } catch {
        return null;
      }
    },
    /** @type {(key: string, value: string) => void} */
    set(key, value) {
      try {
        window[kind].setItem(key, value);
        unsaved.delete(key);
      } catch {
        unsaved.set(key, value);
      }
    },
  };
}

export const browserStorage = storage("localStorage");
export const tabStorage = storage("sessionStorage");

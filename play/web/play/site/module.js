// An instance of the WebAssembly module. `play/wasm/src/host.rs` is the other side.

/** @typedef {Record<string, (...values: any[]) => Uint8Array | string | null | undefined | void>} Host */
/** @typedef {{Ok?: any, Err?: string}} Answer */

/** Rust cannot wait for a download, so its call is abandoned, and made again when the file is here. */
class Missing extends Error {}

/** A file could not be fetched. */
export class NotDownloaded extends Error {}

export class Module {
  /**
   * @param {WebAssembly.Module} code
   * @param {Record<string, string | undefined>} addresses of the pools, the networks and the full module, by path
   * @param {Host} host further functions that Rust may call
   */
  constructor(code, addresses, host) {
    this.code = code;
    this.addresses = addresses;
    this.host = host;
    /** @type {Map<string, Uint8Array>} */
    this.files = new Map();
    /** @type {any} */
    this.exports = undefined;
    /** The input and the output of the export that is running. @type {Host} */
    this.current = {};
  }

  async instantiate() {
    const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
    /** @type {Host} */
    const own = {
      address: (path) => this.addresses[path],
      file: (path) => {
        if (this.addresses[path] && !this.files.has(path)) throw new Missing(path);
        return this.files.get(path);
      },
      fail: (cause) => {
        throw new Error(cause);
      },
    };
    /** @type {Uint8Array} */
    let result = new Uint8Array();
    /** @type {(at: number, length: number) => Uint8Array} */
    const memory = (at, length) => new Uint8Array(this.exports.memory.buffer, at >>> 0, length);
    const host = {
      elapsed: () => performance.now(),
      system_time: () => Date.now(),
      copy_result: (/** @type {number} */ at) => memory(at, result.length).set(result),
      invoke: (/** @type {number} */ at, /** @type {number} */ length) => {
        const [name, ...values] = JSON.parse(decoder.decode(memory(at, length)));
        const value = (this.current[name] ?? own[name] ?? this.host[name])(...values);
        if (value == null) return -1;
        result = typeof value === "string" ? encoder.encode(value) : value;
        return result.length;
      },
    };
    this.exports = (await WebAssembly.instantiate(this.code, { host })).exports;
  }

  /**
   * Calls an export of the instance that there is. One that fails midway is not used again.
   * @param {string} name
   * @param {string} input
   * @param {(answer: string) => void} output
   */
  call(name, input, output) {
    this.current = { input: () => input, output: (answer) => void output(answer) };
    try {
      this.exports?.[name]();
    } catch (error) {
      this.exports = undefined;
      this.host.onLoss?.();
      throw error;
    }
  }

  /**
   * Calls an export, and fetches the files that it turns out to need.
   * @param {string} name
   * @param {string} input
   * @param {(answer: string) => void} output
   */
  async run(name, input, output) {
    for (;;) {
      if (!this.exports) await this.instantiate();
      try {
        return this.call(name, input, output);
      } catch (error) {
        if (!(error instanceof Missing)) throw error;
        await this.fetchFile(error.message);
      }
    }
  }

  /**
   * Pools that differ only in a number are the stages of one game, so they come together.
   * @param {string} wanted
   */
  async fetchFile(wanted) {
    const kind = (/** @type {string} */ path) => path.replace(/\d+-/, "-");
    const paths = Object.keys(this.addresses).filter((path) => kind(path) === kind(wanted));
    const load = async (/** @type {string} */ path) => {
      const response = await fetch(String(this.addresses[path]));
      if (!response.ok) throw new Error(response.statusText);
      const bytes = new Uint8Array(await response.arrayBuffer());
      if (path.endsWith(".wasm")) this.code = await WebAssembly.compile(bytes);
      else this.files.set(path, bytes);
    };
    await Promise.all(paths.map(load)).catch((cause) => {
      throw new NotDownloaded(wanted, { cause });
    });
  }
}

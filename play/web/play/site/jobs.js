// The web workers that run the page's jobs, so that no search holds up the screen.

import { translate } from "../api.js";

const WORKERS = 2;

export class Jobs {
  /**
   * @param {object} setup the first message of each worker
   * @param {(id: number, answer: string | null) => void} take gets `null` at a job's end
   */
  constructor(setup, take) {
    this.setup = setup;
    this.take = take;
    /** @type {Map<number, string>} */
    this.waiting = new Map();
    /** @type {Map<number, Worker>} */
    this.running = new Map();
    /** @type {Worker[]} */
    this.idle = [];
  }

  /**
   * @param {number} id
   * @param {string} job
   */
  start(id, job) {
    this.waiting.set(id, job);
    this.dispatchSoon();
  }

  /**
   * Most searches end within moments, which is quicker than starting another worker.
   * @param {number} id
   */
  cancel(id) {
    this.waiting.delete(id);
    const worker = this.running.get(id);
    if (worker) setTimeout(() => this.running.get(id) === worker && this.end(id, false), 50);
  }

  cancelAll() {
    this.waiting.clear();
    for (const id of this.running.keys()) this.end(id, false);
  }

  /**
   * @param {number} id
   * @param {boolean} isFinished
   */
  end(id, isFinished) {
    const worker = /** @type {Worker} */ (this.running.get(id));
    worker.onmessage = worker.onerror = null;
    if (isFinished) this.idle.push(worker);
    else worker.terminate();
    this.running.delete(id);
    this.dispatchSoon();
  }

  /** A move's own frame goes first. */
  dispatchSoon() {
    setTimeout(() => {
      for (const [id, job] of this.waiting) if (this.running.size < WORKERS) this.run(id, job);
    });
  }

  /**
   * @param {number} id
   * @param {string} job
   */
  run(id, job) {
    let worker = this.idle.pop();
    if (!worker) {
      worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
      worker.postMessage(this.setup);
    }
    const notDownloaded = translate("not_downloaded");
    this.waiting.delete(id);
    this.running.set(id, worker);
    worker.onmessage = ({ data }) => {
      if (data === null) this.end(id, true);
      this.take(id, data);
    };
    worker.onerror = ({ message }) => {
      this.end(id, false);
      this.take(id, JSON.stringify({ Err: message ?? notDownloaded }));
      this.take(id, null);
    };
    worker.postMessage({ job, notDownloaded });
  }
}

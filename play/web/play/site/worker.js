// A web worker that runs jobs. Its first message has the module's code, and each later one a job.

import { Module, NotDownloaded } from "./module.js";

/** @type {Module} */
let module;

addEventListener("message", async ({ data }) => {
  if (data.code) return (module = new Module(data.code, data.addresses, {}));
  try {
    await module.run("run_job", data.job, (answer) => postMessage(answer));
  } catch (error) {
    const Err = error instanceof NotDownloaded ? data.notDownloaded : String(error);
    postMessage(JSON.stringify({ Err }));
  }
  postMessage(null);
});

// The life of one Deno: get ready, take one job from the host, answer.

import { ToolContext } from "./context.js";
import { evaluate } from "./evaluating.js";
import { explain } from "./failures.js";
import { fetch } from "./fetch.js";
import * as host from "./host.js";
import { rehearsals } from "./rehearsal.js";
import * as repeating from "./repeating.js";
import { Returned } from "./values/files.js";
import { Rejected } from "./values/rejected.js";
import { encode } from "./values/results.js";
import { bind, call, describe, load, supplyGlobals } from "./values/tool.js";
import { Watch } from "./watch.js";

const { packages, imports, rehearse } = host.setup;
const loader = packages ? await import(new URL(`file://${encodeURI(packages)}/load.mjs`)) : null;
supplyGlobals(loader?.default ?? ((name) => import(name)), `${packages ?? Deno.cwd()}/load.mjs`, Deno.cwd());
globalThis.fetch = fetch;
process.exit = Deno.exit = () => {
  throw new Error("A tool returns its result or throws an error; it must not exit.");
};
process.argv.length = 2;
repeating.prepare();
if (packages || imports.some((name) => /\bnode:https?$/.test(name))) await import("./node_http.js");
for (const name of imports) {
  try {
    name.startsWith("require:") ? require(name.slice("require:".length)) : await __import__(name);
  } catch {
    // The tool imports it again, and the failure is reported against its own line.
  }
}
const stray = Promise.withResolvers();
process.on("uncaughtException", stray.reject).on("unhandledRejection", stray.reject);
addEventListener("beforeunload", (event) => {
  stray.reject(new Error("The tool waits for a promise that nothing will ever settle."));
  event.preventDefault();
});
for (const job of rehearse ? rehearsals(imports) : []) {
  JSON.stringify(await perform(job));
  await host.settled();
}

// Not awaited, since Deno would end with an error of its own if the tool's promise were never settled.
answer(host.takeJob());

async function answer(job) {
  for (const [name, value] of Object.entries(job.environment)) Deno.env.set(name, value);
  if (job.course) repeating.follow(job.course);
  const watch = job.is_test ? new Watch(job) : null;
  const returned = new Returned(host.setup.limits, [host.setup.work, host.setup.temporary]);
  const reply = await perform(job, returned);
  await host.settled();
  const isResult = "value" in reply && job.arguments !== null && !job.only_check;
  host.finish({ ...reply, ...watch?.verdict(reply), ...isResult && await sendFiles(reply.value, returned, job) });
}

async function sendFiles(value, returned, job) {
  try {
    // Most runs write nothing, and a large result is slow to search.
    if (returned.folders.some((folder) => [...Deno.readDirSync(folder)].length)) value = returned.takePaths(value);
    for (const [name, file] of returned.files) host.sendFile(name, file instanceof Blob ? await file.bytes() : file);
    return { value };
  } catch (error) {
    return { ...explain(error, "result", job), value: null };
  }
}

async function perform(job, returned) {
  let stage = "load";

  async function attempt() {
    const tool = await load(() => evaluate(job.code));
    if (job.arguments === null) {
      await new Promise((done) => setTimeout(done, 2));
      return { value: describe(tool, await load(() => evaluate(job.code))) };
    }
    stage = "exception";
    const bound = await bind(tool, { ...job.arguments, ...job.agreed });
    if (job.only_check) return { value: encode(bound.plain) };
    const value = encode(await call(tool, bound, new ToolContext(job, host.ask)), { returned });
    return { value, ...keptState(job) };
  }

  try {
    return await Promise.race([attempt(), stray.promise]);
  } catch (error) {
    return explain(error, stage, job);
  }
}

function keptState({ state, is_test }) {
  if (!Object.keys(state).length) return {};
  try {
    // A real call has done its work by now, and a published tool may well convert the value back.
    return { state: encode(state, { name: "state", isExact: is_test }) };
  } catch (error) {
    throw error instanceof Rejected ? new Rejected("result", `Its state cannot be kept: ${error.message}`) : error;
  }
}

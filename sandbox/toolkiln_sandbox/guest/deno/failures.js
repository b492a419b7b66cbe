// Words for what went wrong inside a tool, with its own lines and none of ours.

import { OWN_CODE } from "./evaluating.js";
import { setup } from "./host.js";
import { isSlip, Rejected, summary } from "./values/rejected.js";

const FRAMES_SHOWN = 4;
const MESSAGE_CHARACTERS = 4000;
const OUT_OF_MEMORY = /allocation failed|Failed to allocate|out of memory/i;
const REFUSED = /Requires (\w+) access(?: to "(.*?)"(?:,|$))?/m;
const REFUSED_BY_THE_KERNEL = /(?:Permission denied \(os error 13\):|EACCES: permission denied,) \w+ '(.*)'/;

Error.stackTraceLimit = 40;

/** The reply for a job that threw. */
export function explain(error, stage, job) {
  if (error instanceof Rejected) return { failure: error.failure, error: error.message.toWellFormed() };
  const [own, lines] = [ownFrames(error), job.code.split("\n")];
  const said = summary(error).replace(/^TypeError: (SyntaxError: .*)[^]*/, "$1").replace(OWN_CODE, "the tool");
  let [failure, text] = [stage, shortened(said.replace(/, run again with the --\S+ flag/, "")) + advice(error, stage)];
  if (error instanceof RangeError && OUT_OF_MEMORY.test(said)) [failure, text] = ["limit", job.out_of_memory];
  if (/os error 27\b|\bEFBIG\b/.test(said)) [failure, text] = ["limit", setup.limits.SCRATCH_FULL];
  const shown = own.filter(({ line }) => line <= lines.length).slice(0, FRAMES_SHOWN).reverse();
  const asWritten = new Map(Object.entries(JSON.parse(/^\/\/# lines=(.*)/.exec(lines.at(-2))?.[1] ?? "{}")));
  const quoted = (line) => [...line.trim()].slice(0, 200).join("");
  const where = shown.map(({ name, line }) =>
    `  line ${line}, in ${name}: ${asWritten.get(quoted(lines[line - 1])) ?? quoted(lines[line - 1])}`
  );
  return {
    failure,
    error: [text, ...new Set(where)].join("\n").toWellFormed(),
    line: shown.at(-1)?.line ?? null,
    is_slip: isSlip(error) || refusal(said) !== null,
  };
}

/** What to do about something that the sandbox refused, or null if the message is about something else. */
export function refusal(message) {
  const link = REFUSED_BY_THE_KERNEL.exec(message)?.[1];
  if (link) return `If ${link} is a link, add the file that it leads to to \`read\` under [tool.toolkiln].`;
  const [, kind, path] = REFUSED.exec(message) ?? [];
  if (!kind) return null;
  if (kind === "read") {
    return "A tool can read only its scratch folder and the paths listed in `read` under [tool.toolkiln]. " +
      `To read it, add ${JSON.stringify(path ?? "")} to that list.`;
  }
  if (kind === "write") {
    return "A tool can change none of your files, and files are not kept between calls. " +
      "Return the data, or keep it with ToolContext.setState.";
  }
  if (kind === "net") {
    return "This client opens connections of its own, which toolkiln cannot check. Use `fetch`, or a client that is " +
      "built on `fetch` or `node:http`, such as axios. For a database, add a connection and use ToolContext.query.";
  }
  return "The sandbox does not let a tool start programs, load native code or inspect this machine.";
}

/** The innermost first. */
function ownFrames(error) {
  const frames = String(error?.stack ?? "").split("\n").filter((frame) =>
    /^\s+at /.test(frame) && frame.match(OWN_CODE)
  );
  return frames.map((frame) => ({
    name: /([A-Za-z_]\w*)(?: \[as \w+\])? \(blob:/.exec(frame)?.[1].replace(/^eval$/, "<anonymous>") ?? "<anonymous>",
    line: Number(/:(\d+):\d+\)?$/.exec(frame)?.[1]),
  }));
}

function shortened(text) {
  if (text.length <= MESSAGE_CHARACTERS) return text;
  // Between words where there are any, since the first few characters of a secret would get past redaction.
  const space = text.lastIndexOf(" ", MESSAGE_CHARACTERS);
  const kept = text.slice(0, space > MESSAGE_CHARACTERS - 200 ? space : MESSAGE_CHARACTERS);
  return `${kept} [${(text.length - kept.length).toLocaleString("en")} more characters]`;
}

function advice(error, stage) {
  const said = [error, error?.cause].map((one) => String(one?.message ?? "")).join("\n");
  const missing = error?.code === "ENOENT" && (error.path ?? /'([^']+)'$/m.exec(said)?.[1]);
  const words = refusal(missing ? `Requires read access to "${missing}"` : said);
  if (stage === "load" && (words || /blocked by the sandbox/.test(said))) {
    return "\nFiles and the network are closed while a tool loads. Move this into the function.";
  }
  return words ? `\n${words}` : "";
}

// Watches a test for what its result would hide: a file or a variable that the tool asked for and did not get.
// This finds accidents, and is no boundary: a tool that undoes it only cheats its own test.

import { refusal } from "./failures.js";
import { setup } from "./host.js";
import { filesAt } from "./values/files.js";

const MOST_FAULTS = 5, MOST_VARIABLES = 1000;
const OF_NO_ACCOUNT = /["']\/(dev|proc|sys)\/|^Requires (?!read|write|net)/;

export class Watch {
  #refused = new Set();
  #unset = new Set();
  #spelt;

  constructor(job) {
    const [refused, unset] = [this.#refused, this.#unset];
    const spelt = this.#spelt = new Set(job.code.match(/\w+/g));
    // Deno has no hook for a refusal, but it makes each one's error with one of these classes.
    class Heard extends Error {
      constructor(message, ...rest) {
        super(message, ...rest);
        if (refusal(message) && !OF_NO_ACCOUNT.test(message)) refused.add(message);
      }
    }
    for (const kind of [Deno.errors.NotCapable, Deno.errors.PermissionDenied]) Object.setPrototypeOf(kind, Heard);
    // A library may be looking for settings of its own, so only the names that the tool spells count.
    const noting = (name, value) => (value === undefined && spelt.has(name) && unset.add(name), value);
    const get = Deno.env.get;
    Deno.env.get = (name) => noting(name, get(name));
    process.env = new Proxy(process.env, { get: (variables, name) => noting(name, variables[name]) });
  }

  /** What to add to the reply. Only the host knows which of the variables the operator has set. */
  verdict(reply) {
    const faults = [...this.#refused].map((message) => {
      return `The tool was refused ${message.replace(/^Requires |, run again.*/g, "")}. ${refusal(message)}`;
    });
    if ("value" in reply) faults.push(...this.#leftovers(JSON.stringify(reply.value)));
    // A refusal that was not caught is explained by its own error.
    const unexplained = faults.filter((fault) => !reply.error?.includes(fault.slice(-60)));
    return { faults: unexplained.slice(0, MOST_FAULTS), unset: [...this.#unset].slice(0, MOST_VARIABLES) };
  }

  #leftovers(result) {
    const left = [...filesAt(setup.work)].filter((path) => {
      const name = path.split("/").at(-1), content = Buffer.from(Deno.readFileSync(path)).toString("base64");
      const isCache = /\/\.(?!work\/)|cache.*\//i.test(path.slice(setup.work.length));
      const isOwn = name.match(/\w+/g)?.every((word) => this.#spelt.has(word));
      return (isOwn || !isCache) && !result.includes(name) && !(content && result.includes(content));
    });
    const listed = left.slice(0, 3).map((path) => path.slice(setup.work.length + 1, setup.work.length + 200));
    const fault = `The tool left ${listed.join(", ")} without returning it, and files are not kept: each call starts ` +
      "in an empty folder. Return its path or the data, or keep it with ToolContext.setState. Make a working file in " +
      "os.tmpdir(), or delete it before returning.";
    return left.length ? [fault] : [];
  }
}

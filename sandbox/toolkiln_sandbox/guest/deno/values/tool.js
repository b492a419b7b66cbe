// Loads the code that the screen cut out of a file, and calls the tool in it.
//
// That code has no import or export statement. It imports with `__import__`, hands the arguments of its definition
// to `__define__`, and sets `__signature__` to what the screen read of its parameters.

import { AS, badArguments, checked, placeOf } from "./arguments.js";
import { Rejected, shown } from "./rejected.js";
import { encode } from "./results.js";
import { inputOf } from "./schemas.js";

let definition;

/** `importPackage` and the file `beside` find the tool's packages. `folder` is where it seems to be. */
export function supplyGlobals(importPackage, beside, folder) {
  const filename = `${folder}/tool.js`;
  const imported = new Map();
  let requirePackage;
  Object.assign(globalThis, {
    __define__: (parts) => definition = parts,
    __meta__: { url: `file://${encodeURI(filename)}`, dirname: folder, filename, main: false },
    __signature__: null,
    __dirname: folder,
    __filename: filename,
    __import__(name) {
      if (!imported.has(name)) imported.set(name, membersOf(name, importPackage));
      return imported.get(name);
    },
    __member__(module, member, name) {
      if (module[member] === undefined) throw new SyntaxError(`${name} has no export named ${member}.`);
      return module[member];
    },
    require: (name) => (requirePackage ??= process.getBuiltinModule("node:module").createRequire(beside))(name),
  });
}

/** As TypeScript imports a module, so that a CommonJS package's members can be imported by name. */
async function membersOf(name, importPackage) {
  const loaded = name.startsWith("node:")
    ? { default: process.getBuiltinModule(name) }
    : await orRequired(name, importPackage);
  const whole = loaded.default, own = whole?.__esModule && "default" in whole ? whole.default : whole;
  return new Proxy({ ...loaded }, {
    get: (_, key) => key === "default" ? own ?? loaded : key in loaded ? loaded[key] : whole?.[key],
  });
}

/** Only `require` finds a path with no ending, such as dayjs/plugin/utc. */
function orRequired(name, importPackage) {
  return importPackage(name).catch((error) => {
    if (!["ERR_MODULE_NOT_FOUND", "ERR_UNSUPPORTED_DIR_IMPORT"].includes(error.code)) throw error;
    return { default: require(name) };
  });
}

/** `evaluate` runs the code. */
export async function load(evaluate) {
  globalThis.module = { exports: globalThis.exports = {} };
  await evaluate();
  const { form, layout, schema } = JSON.parse(__signature__);
  const parts = await definition();
  const options = parts.find((part) => typeof part === "object") ?? {};
  const run = parts.findLast((part) => typeof part === "function") ?? options.execute?.bind(options);
  if (!run) throw new Rejected("load", "It has no function to call.\nGive it an `execute`.");
  if (form === "mcp-positional") {
    const isAShape = parts.includes(options) && Object.values(options).every((field) => field?.safeParseAsync);
    const description = parts.slice(1).find((part) => typeof part === "string");
    return {
      form,
      run,
      description,
      ...await inputOf(isAShape && Object.keys(options).length ? options : schema),
      layout: isAShape ? layout : layout.slice(-1),
    };
  }
  const declared = options.inputSchema ?? options.parameters, isEmpty = declared && !Object.keys(declared).length;
  const input = await inputOf(isEmpty ? { properties: {} } : declared ?? schema);
  // With no schema, the MCP SDK gives a handler no arguments.
  const given = form === "mcp" && !declared ? layout.slice(-1) : layout;
  return { form, run, description: options.description ?? options.title, ...input, layout: given };
}

/** `again` is the same tool, loaded later. A default that differs there is worked out in each run. */
export function describe({ schema, description }, again) {
  for (const [name, part] of Object.entries(schema.properties)) {
    if (shown(part.default, Infinity) !== shown(again.schema.properties[name]?.default, Infinity)) delete part.default;
  }
  const whole = encode({ ...schema, description: typeof description === "string" ? description : undefined });
  return JSON.parse(JSON.stringify(whole, (key, value) => key === AS ? undefined : value));
}

/** Gives the `input` for the tool, and the `plain` form of it that a person who approves the call is shown. */
export async function bind({ schema, validator }, given) {
  const plain = checked(schema, given, { converts: false, checksBounds: !validator });
  const converts = JSON.stringify(schema).includes(AS);
  let input = converts ? checked(schema, plain, { converts, checksBounds: false }) : plain;
  if (validator) {
    const { success, data, error } = await validator.safeParseAsync(input);
    const sentence = ({ path, message }) =>
      `${path.reduce(placeOf, "") || "The input"}: ${message.replace(/\.$/, "")}.`;
    if (!success) throw badArguments(error.issues.map(sentence));
    input = data;
  }
  return { input, plain };
}

export async function call({ form, run, layout }, { input, plain }, context) {
  const named = { __proto__: null, ...input, "<input>": input, "<unparsed>": plain, "<context>": context };
  const given = layout.flatMap((part) =>
    part.startsWith("...") ? named[part.slice("...".length)] ?? [] : [named[part]]
  );
  let result = await run(...given);
  if (form === "execute" && result?.[Symbol.asyncIterator]) result = (await Array.fromAsync(result)).at(-1);
  return form.startsWith("mcp") ? fromMcp(result) : result;
}

function fromMcp(result) {
  const blocks = result?.content ?? [], texts = blocks.filter(({ type }) => type === "text").map(({ text }) => text);
  if (result?.isError) throw new Error(texts.join("\n"));
  return result?.structuredContent ??
    (!result?.content ? result : texts.length === blocks.length ? texts.join("\n") : blocks.map(fromBlock));
}

/** A picture, a sound or an embedded resource becomes a returned file. */
function fromBlock(block) {
  const { data, blob, text, mimeType, uri } = block.resource ?? block;
  if (block.type === "text") return text;
  const encoded = data ?? blob;
  const content = encoded === undefined ? text : process.getBuiltinModule("node:buffer").Buffer.from(encoded, "base64");
  if (content === undefined) return block;
  return uri ? new File([content], uri) : new Blob([content], { type: mimeType });
}

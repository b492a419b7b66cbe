// Runs a tool's code so that its stack frames have the lines of its file.

const { stripTypeScriptTypes } = process.getBuiltinModule("node:module");

/** What the tool's own frames have in place of a file's name. */
export const OWN_CODE = /\bblob:[\w/-]+/g;

export function evaluate(code) {
  let script;
  try {
    script = stripTypeScriptTypes(`(async function () { "use strict"; ${code}\n})`);
  } catch {
    // An enum or the like. Deno's loader compiles anything, but costs a call 2 ms more.
    return import(URL.createObjectURL(new Blob([code], { type: "application/typescript" })));
  }
  return (0, eval)(`${script}\n//# sourceURL=blob:tool`)();
}

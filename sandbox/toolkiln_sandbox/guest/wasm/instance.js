// Starts Pyodide. `_makeSnapshot` and `_loadSnapshot` are private options, which is one reason for its pinned version.

export const setup = JSON.parse(Deno.args[0]);

const { stderr } = Deno;
// Standard output is the channel.
Object.assign(console, new (process.getBuiltinModule("node:console").Console)(process.stderr));

export async function start(options) {
  const load = (name) => import(process.getBuiltinModule("node:url").pathToFileURL(`${setup.pyodide}/${name}`).href);
  const [{ loadPyodide }, { default: create }] = await Promise.all([load("pyodide.mjs"), load("pyodide.asm.mjs")]);
  const pyodide = await loadPyodide({
    indexURL: setup.pyodide,
    lockFileContents: { info: setup.build, packages: {} },
    env: { PYTHONHASHSEED: "0", PYTHONDONTWRITEBYTECODE: "1", PYDANTIC_DISABLE_PLUGINS: "1", LANG: "C.UTF-8" },
    // A snapshot holds memory and no code. A library that is linked before Python starts always gets the same place.
    async createPyodideModule(settings) {
      const module = await create(Object.assign(settings, { dynamicLibraries: [setup.linked], locateFile: located }));
      // Pyodide asks for room for the snapshot, and this build of Emscripten does not hear it.
      if (settings.INITIAL_MEMORY) module.growMemory(settings.INITIAL_MEMORY);
      return module;
    },
    ...options,
  });
  const printing = { write: (bytes) => stderr.writeSync(bytes), isatty: false };
  pyodide.setStdout(printing);
  pyodide.setStderr(printing);
  pyodide.setStdin({ read: () => 0 });
  return pyodide;
}

function located(name) {
  return name.startsWith("/") ? name : `${setup.pyodide}/${name}`;
}

// Work that is done once, with no code of a tool's or a package's: the image of a ready instance, or bytecode.

import { showFiles } from "./files.js";
import { setup, start } from "./instance.js";

const pyodide = await start({ _makeSnapshot: Boolean(setup.image) });
if (setup.image) {
  showFiles(pyodide.FS, () => ({ errno: "ENOENT" }));
  pyodide.runPython(`
    import json, runpy, sys
    supplied = json.loads(${JSON.stringify(JSON.stringify(setup.supplied))})
    sys.meta_path.insert(0, runpy.run_path(supplied["toolkiln_sandbox"] + "/guest/boot.py")["SuppliedFinder"](supplied))
    from toolkiln_sandbox.guest.wasm import life
    life.prepare()
  `);
  Deno.writeFileSync(setup.image, pyodide.makeMemorySnapshot());
} else {
  pyodide.mountNodeFS("/packages", setup.packages);
  pyodide.runPython(`
    import compileall, py_compile, re, warnings
    warnings.simplefilter("ignore")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir("/packages", quiet=2, rx=re.compile("/tests/"), invalidation_mode=unchecked)
  `);
}
Deno.exit();

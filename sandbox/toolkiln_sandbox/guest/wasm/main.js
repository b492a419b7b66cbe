// The life of one instance: wake from the image, take one job from the host, answer.

import * as channel from "./channel.js";
import { showFiles } from "./files.js";
import { setup, start } from "./instance.js";
import { boundScratch } from "./scratch.js";

const pyodide = await start({ _loadSnapshot: Deno.readFile(setup.image) });
showFiles(pyodide.FS, channel.askAboutFile);
boundScratch(pyodide.FS);

const outside = {
  ...channel,
  peakMemory: () => Deno.memoryUsage().rss,
  setTimeZone: (name) => Deno.env.set("TZ", name),
  pbkdf2: (...given) => new Uint8Array(process.getBuiltinModule("node:crypto").pbkdf2Sync(...given)),
  /** So that Python meets a MemoryError first. The bound that holds is the host's, on the whole process. */
  boundHeap(bytes) {
    const { grow } = WebAssembly.Memory.prototype, most = pyodide._module.HEAP8.length + bytes;
    WebAssembly.Memory.prototype.grow = function (pages) {
      if (this.buffer.byteLength + pages * 65536 > most) throw new RangeError("out of memory");
      return grow.call(this, pages);
    };
  },
};
pyodide.pyimport("toolkiln_sandbox.guest.wasm.life").live(outside, Deno.args[0]);
Deno.exit();

// The scratch folder is in memory, where no watchdog can count it. Past its limits a write fails as on a real disk.

import { setup } from "./instance.js";

const EFBIG = 22;

export function boundScratch(FS) {
  const { dir, file } = FS.filesystems.MEMFS.ops_table, top = FS.lookupPath(setup.scratch).node;
  // Never less than the truth, since nothing is taken off until a limit seems near.
  let bytes = 0, files = 0;

  function claim(moreBytes, moreFiles) {
    const fits = () =>
      bytes + moreBytes <= setup.limits.SCRATCH_BYTES && files + moreFiles <= setup.limits.SCRATCH_FILES;
    if (!fits()) recount();
    if (!fits()) throw new FS.ErrnoError(EFBIG);
    bytes += Math.max(moreBytes, 0);
    files += moreFiles;
  }

  function recount() {
    // A temporary file has no name, and takes space for as long as it is open.
    const nodes = new Set([top, ...FS.streams.filter((stream) => stream?.node.usedBytes).map(({ node }) => node)]);
    for (const node of nodes) if (FS.isDir(node.mode)) Object.values(node.contents).forEach((one) => nodes.add(one));
    [bytes, files] = [nodes.values().reduce((sum, node) => sum + (node.usedBytes ?? 0), 0), nodes.size];
  }

  function before(operations, name, check) {
    const operation = operations[name];
    operations[name] = (...given) => (check(...given), operation(...given));
  }

  before(dir.node, "mknod", () => claim(0, 1));
  before(file.node, "setattr", (node, { size = 0 }) => claim(size - node.usedBytes, 0));
  before(file.stream, "write", ({ node }, _, __, length, position) => claim(position + length - node.usedBytes, 0));
}

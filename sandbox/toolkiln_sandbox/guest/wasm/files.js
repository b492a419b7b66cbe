// Shows this machine's files to Python, read-only and under their own paths. Deno reads only the instance's own code.
// For any other file it is the host that looks, and so the host that checks the grant.

import { setup } from "./instance.js";

const MODES = { folder: 0o040755, file: 0o100644, link: 0o120777, other: 0o010644 };
// WASI's numbers.
const ERRORS = {
  ...{ EACCES: 2, EINVAL: 28, EIO: 29, EISDIR: 31, ELOOP: 32, EMFILE: 33, ENAMETOOLONG: 37, ENOENT: 44 },
  ...{ ENOTDIR: 54, EPERM: 63, ESTALE: 72 },
};
const FOR_WRITING = 3;
const LEAST_READ = 64 * 1024;

export function showFiles(FS, askTheHost) {
  function ask(want, path, more = {}) {
    const isOwn = setup.own.some((own) => `${path}/`.startsWith(`${own}/`));
    const leadsToOwn = want === "facts" && setup.own.some((own) => own.startsWith(`${path}/`));
    const question = { want, path, ...more };
    const answer = isOwn ? readOwn(question) : leadsToOwn ? { kind: "folder" } : askTheHost(question);
    if (answer.errno) throw new FS.ErrnoError(ERRORS[answer.errno] ?? ERRORS.EIO);
    return answer;
  }

  function refuse() {
    throw new FS.ErrnoError(ERRORS.EACCES);
  }

  const changes = ["setattr", "mknod", "rename", "unlink", "rmdir", "symlink"];
  const node_ops = {
    ...Object.fromEntries(changes.map((change) => [change, refuse])),
    lookup(parent, name) {
      const facts = ask("facts", `${parent.path}/${name}`);
      const node = FS.createNode(parent, name, MODES[facts.kind], 0);
      return Object.assign(node, { path: `${parent.path}/${name}`, facts, node_ops, stream_ops });
    },
    getattr({ id, mode, facts: { size = 0, modified = 0 } }) {
      const time = new Date(modified * 1000), owner = { uid: 0, gid: 0, dev: 2, rdev: 0, nlink: 1, blksize: 4096 };
      return { ...owner, ino: id, mode, size, blocks: Math.ceil(size / 4096), atime: time, mtime: time, ctime: time };
    },
    readdir: (node) => [".", "..", ...ask("names", node.path || "/").names],
    readlink: (node) => node.facts.target,
  };
  const stream_ops = {
    open(stream) {
      // Emscripten has put the stream on its list by now, and would leave it there.
      try {
        if (stream.flags & FOR_WRITING) refuse();
        stream.node.facts = ask("opening", stream.node.path || "/");
        stream.identity = stream.node.facts.identity;
      } catch (error) {
        FS.closeStream(stream.fd);
        throw error;
      }
    },
    llseek(stream, offset, whence) {
      const position = offset + [0, stream.position, stream.node.facts.size][whence];
      if (position < 0) throw new FS.ErrnoError(ERRORS.EINVAL);
      return position;
    },
    read(stream, memory, start, length, position) {
      let done = 0;
      while (done < length) {
        const piece = pieceAt(stream, position + done, length - done).subarray(0, length - done);
        if (!piece.length) break;
        memory.set(piece, start + done);
        done += piece.length;
      }
      return done;
    },
  };

  /** A reader that goes straight on gets more each time, so that a large file takes few messages. */
  function pieceAt(stream, offset, wanted) {
    const { from = 0, bytes = new Uint8Array() } = stream.held ?? {};
    if (offset >= from && offset < from + bytes.length) return bytes.subarray(offset - from);
    const ahead = offset === from + bytes.length ? 2 * bytes.length : 0;
    const size = Math.min(Math.max(wanted, ahead, LEAST_READ), setup.limits.PIECE_BYTES);
    const { attached } = ask("bytes", stream.node.path, { offset, size, identity: stream.identity });
    stream.held = { from: offset, bytes: attached };
    return attached;
  }

  // Emscripten's own /tmp and /home would hide the real ones.
  const { root } = FS;
  for (const name of ["tmp", "home"]) FS.destroyNode(FS.lookupNode(root, name));
  FS.mkdir(setup.scratch);
  FS.mount(FS.filesystems.MEMFS, {}, setup.scratch);
  Object.assign(root, { path: "", facts: {}, node_ops, stream_ops });
}

function readOwn({ want, path, offset, size }) {
  try {
    if (want === "names") return { names: [...Deno.readDirSync(path)].map((entry) => entry.name) };
    if (want !== "bytes") {
      const found = Deno.statSync(path);
      return { kind: found.isDirectory ? "folder" : "file", size: found.size, modified: found.mtime / 1000 };
    }
    using file = Deno.openSync(path);
    const bytes = new Uint8Array(size);
    file.seekSync(offset, Deno.SeekMode.Start);
    return { attached: bytes.subarray(0, file.readSync(bytes) ?? 0) };
  } catch (error) {
    return { errno: error.code ?? "EIO" };
  }
}

// The files of one result: each Blob in it, and each path that it holds in the scratch folder.

import { Rejected } from "./rejected.js";

const LONGEST_PATH = 4096, LONGEST_NAME = 60;
// Loaded late, since most tools return no file.
const fs = () => process.getBuiltinModule("node:fs");

export class Returned {
  /** By name, a Blob or bytes. */
  files = new Map();
  #names = new Map();
  #bytes = 0;

  constructor(limits, folders = []) {
    Object.assign(this, { limits, folders });
  }

  takeBlob(blob) {
    return this.#add(blob.name ?? `file.${blob.type.match(/\/(\w{1,5})\b/)?.[1] ?? "bin"}`, blob, blob.size);
  }

  /** A full path differs in every run, so the file's name takes its place. */
  takePaths(result) {
    const inside = (folder) => [...filesAt(folder)].flatMap((file) => file.slice(folder.length + 1).split("/"));
    const names = new Set(this.folders.flatMap(inside));
    return names.size ? this.#takePaths(result, names) : result;
  }

  /** Only text that ends in one of `names` is looked for on the disk, since a result can hold a great deal. */
  #takePaths(result, names) {
    if (Array.isArray(result)) return result.map((item) => this.#takePaths(item, names));
    if (result && Object.getPrototypeOf(result) === Object.prototype) {
      return Object.fromEntries(Object.entries(result).map(([key, item]) => [key, this.#takePaths(item, names)]));
    }
    if (typeof result !== "string" || result.length > LONGEST_PATH) return result;
    if (!names.has(result.split("/").findLast(Boolean))) return result;
    const path = process.getBuiltinModule("node:path").resolve(result);
    if (!this.folders.some((folder) => path.startsWith(`${folder}/`)) || !isOwn(path)) return result;
    for (const file of filesAt(path)) {
      if (this.#names.has(file)) continue;
      const name = this.#add(file, null, fs().lstatSync(file).size);
      this.files.set(name, fs().readFileSync(file));
      this.#names.set(file, name);
    }
    return result.startsWith("/") ? this.#names.get(path) ?? path.split("/").at(-1) : result;
  }

  #add(wanted, content, size) {
    const plain = wanted.split(/[/\\]/).at(-1).slice(-LONGEST_NAME).replace(/[^\p{L}\p{N}_ .,()+=@-]/gu, "_");
    const first = plain.replace(/^[. -]+/, "") || "file";
    let name = first;
    for (let number = 2; this.files.has(name); number++) name = first.replace(/(\.[^.]*)?$/, `-${number}$1`);
    this.files.set(name, content);
    if (this.files.size > this.limits.FILES || (this.#bytes += size) > this.limits.FILES_BYTES) {
      throw new Rejected("limit", this.limits.TOO_MANY_FILES);
    }
    return name;
  }
}

/** A link leads elsewhere, and so is no file of the tool's. */
function isOwn(path) {
  try {
    return fs().realpathSync(path) === path;
  } catch {
    return false;
  }
}

export function* filesAt(path) {
  const found = fs().lstatSync(path);
  if (found.isFile()) yield path;
  for (const name of found.isDirectory() ? fs().readdirSync(path) : []) yield* filesAt(`${path}/${name}`);
}

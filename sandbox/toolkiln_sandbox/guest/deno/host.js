// The one channel to the host, framed as `wire.py` says. Each question has an id, so that several can be open at once.

import { parse } from "./values/arguments.js";

export const setup = JSON.parse(Deno.args[0]);
/** The clock's readings that the host has not been told. They go with each message, since any may be the last. */
export const readings = [];

const HEADER_BYTES = 4;
const { stdin, stdout, stderr, exit } = Deno;
const [read, readSync, writeSync] = [stdin.read.bind(stdin), stdin.readSync.bind(stdin), stdout.writeSync.bind(stdout)];
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const waiting = new Map();
const preparing = new Set();
let lastId = 0, hasJob = false, listening = null;

// Standard output is the channel.
for (const name of ["write", "writeSync"]) stdout[name] = stderr[name].bind(stderr);
Object.defineProperty(stdout, "writable", { get: () => stderr.writable });
Object.defineProperty(process, "stdout", { get: () => process.stderr });
Object.assign(console, new (process.getBuiltinModule("node:console").Console)(process.stderr));

export function takeJob() {
  write(Uint8Array.of(1));
  const job = parse(decoder.decode(exactlySync(sizeIn(exactlySync(HEADER_BYTES)))));
  hasJob = true;
  return job;
}

export function sendFile(name, bytes) {
  const most = setup.limits.PIECE_BYTES;
  for (let at = 0; at === 0 || at < bytes.length; at += most) tell({ returned: name }, bytes.subarray(at, at + most));
}

export function finish(reply) {
  tell(reply);
  // The host kills this process, which is cheaper than an orderly exit.
  while (readSync(new Uint8Array(4096)));
  exit();
}

/** Gives `{message, attached}`. If the host refuses, the error has Node's `code`. */
export function ask(question, attached, id = ++lastId) {
  if (!hasJob) return Promise.reject(new Error("There is no network while packages load."));
  const answer = Promise.withResolvers();
  waiting.set(id, answer);
  tell({ ...question, id }, attached);
  listening ??= listen();
  return answer.promise;
}

/** Gives `{status, reason, headers, body}`. */
export async function request(head, body) {
  const id = ++lastId, most = setup.limits.PIECE_BYTES;
  for (; body.length > most; body = body.subarray(most)) tell({ id, piece: true }, body.subarray(0, most));
  let answer = await ask({ request: head }, body, id);
  const { message } = answer, pieces = [answer.attached];
  while (answer.message.more) pieces.push((answer = await ask({ more: true }, undefined, id)).attached);
  return { ...message, body: Buffer.concat(pieces) };
}

/** Marks work that will end in a request, so that one which the tool never waits for still leaves. */
export function leadingToARequest(promise) {
  preparing.add(promise);
  return promise.finally(() => preparing.delete(promise));
}

export async function settled() {
  await new Promise(setImmediate);
  if (!preparing.size) return;
  await Promise.race([Promise.allSettled(preparing), new Promise((done) => setTimeout(done, 1000))]);
  await new Promise(setImmediate);
}

function tell(message, attached = new Uint8Array()) {
  const told = readings.length ? { readings: { time: readings.splice(0) } } : {};
  const body = encoder.encode(JSON.stringify({ ...message, ...told, attached: attached.length }));
  const frame = new Uint8Array(HEADER_BYTES + body.length + attached.length);
  new DataView(frame.buffer).setUint32(0, body.length);
  frame.set(body, HEADER_BYTES);
  frame.set(attached, HEADER_BYTES + body.length);
  write(frame);
}

function write(bytes) {
  while (bytes.length) bytes = bytes.subarray(writeSync(bytes));
}

async function listen() {
  while (true) {
    const message = parse(decoder.decode(await exactly(sizeIn(await exactly(HEADER_BYTES)))));
    const attached = await exactly(message.attached ?? 0);
    if (message.under_way) continue;
    const answer = waiting.get(message.id);
    waiting.delete(message.id);
    if ("errno" in message) answer.reject(Object.assign(new Error(message.error), { code: message.errno }));
    else answer.resolve({ message, attached });
  }
}

function sizeIn(header) {
  return new DataView(header.buffer).getUint32(0);
}

async function exactly(size) {
  const bytes = new Uint8Array(size);
  for (let at = 0; at < size;) at += await read(bytes.subarray(at)) ?? exit();
  return bytes;
}

function exactlySync(size) {
  const bytes = new Uint8Array(size);
  for (let at = 0; at < size;) at += readSync(bytes.subarray(at)) ?? exit();
  return bytes;
}

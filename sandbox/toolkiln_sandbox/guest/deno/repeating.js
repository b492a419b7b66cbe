// Lets a run take the same course as an earlier one, by giving it the same random values and the same times.

import * as host from "./host.js";

const RealDate = Date;
const sources = { random: Math.random, now: Date.now, fill: crypto.getRandomValues.bind(crypto) };

/** Before packages load, since they keep the functions that they find. */
export function prepare() {
  Math.random = () => sources.random();
  Date.now = () => sources.now();
  crypto.getRandomValues = (array) => sources.fill(array);
}

export function follow({ seed, readings, stays_past }) {
  followRandomness(seed);
  followTime(readings.time ?? [], stays_past);
}

function followRandomness(seed) {
  const node = process.getBuiltinModule("node:crypto");
  // A cipher's stream, since a tool may draw a password in a test that really sends it.
  const stream = node.createCipheriv("aes-256-ctr", node.createHash("sha256").update(seed).digest(), Buffer.alloc(16));
  const bytes = (size) => stream.update(Buffer.alloc(size));
  sources.random = () => bytes(6).readUIntBE(0, 6) / 2 ** 48;
  sources.fill = node.randomFillSync = (array, offset = 0, size = array.byteLength - offset) => {
    new Uint8Array(array.buffer ?? array, (array.byteOffset ?? 0) + offset, size).set(bytes(size));
    return array;
  };
  node.randomBytes = (size, done) => done ? queueMicrotask(() => done(null, bytes(size))) : bytes(size);
  crypto.randomUUID = node.randomUUID = () => {
    const drawn = bytes(16);
    [drawn[6], drawn[8]] = [drawn[6] & 0x0f | 0x40, drawn[8] & 0x3f | 0x80];
    return drawn.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  };
}

function followTime(earlier, staysPast) {
  const real = sources.now, lag = staysPast && earlier.length ? real() - Math.round(earlier.at(-1) * 1000) : 0;
  let number = 0;
  sources.now = () => {
    if (number++ < earlier.length) return Math.round(earlier[number - 1] * 1000);
    const reading = real() - lag;
    if (number <= host.setup.limits.CLOCK_READINGS) host.readings.push(reading / 1000);
    return reading;
  };
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, given, subclass) => Reflect.construct(target, given.length ? given : [sources.now()], subclass),
    apply: () => String(new RealDate(sources.now())),
  });
}

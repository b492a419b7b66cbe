// The channel, for an instance that cannot yield. Python's messages pass through, and those about files end here.

const HEADER_BYTES = 4;
const ABOUT_A_FILE = -1;
const { stdin, stdout, exit } = Deno;
const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];
const forPython = [];
let hasJob = false;

export function write(bytes) {
  while (bytes.length) bytes = bytes.subarray(stdout.writeSync(bytes));
}

/** One whole message, or undefined if none has begun within the socket's own short timeout. */
export function read() {
  const frame = forPython.shift() ?? nextFrame()?.bytes;
  hasJob ||= Boolean(frame);
  return frame;
}

export function pause(seconds) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, seconds * 1000);
}

/** The host's answer, with its bytes as `attached`. */
export function askAboutFile(file) {
  if (!hasJob) return { errno: "ENOENT" };
  const body = encoder.encode(JSON.stringify({ id: ABOUT_A_FILE, file })), header = Buffer.alloc(HEADER_BYTES);
  header.writeUint32BE(body.length);
  write(Buffer.concat([header, body]));
  while (true) {
    const frame = nextFrame();
    if (frame?.message.id === ABOUT_A_FILE) return { ...frame.message, attached: frame.attached };
    if (frame) forPython.push(frame.bytes);
  }
}

function nextFrame() {
  const header = Buffer.alloc(HEADER_BYTES), begun = readSome(header);
  if (!begun) return undefined;
  fill(header.subarray(begun));
  const body = fill(new Uint8Array(header.readUint32BE()));
  // The first is the job, which may be large and has nothing attached.
  const message = hasJob ? JSON.parse(decoder.decode(body)) : {};
  const attached = fill(new Uint8Array(message.attached ?? 0));
  return {
    message,
    attached,
    get bytes() {
      return new Uint8Array(Buffer.concat([header, body, attached]));
    },
  };
}

function fill(bytes) {
  for (let at = 0; at < bytes.length;) at += readSome(bytes.subarray(at));
  return bytes;
}

function readSome(into) {
  try {
    return stdin.readSync(into) ?? exit();
  } catch (error) {
    return error instanceof Deno.errors.WouldBlock || error instanceof Deno.errors.Interrupted ? 0 : exit();
  }
}

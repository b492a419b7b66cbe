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

/** Waits for one whole message. */
export function read() {
  const frame = forPython.shift() ?? nextFrame().bytes;
  hasJob = true;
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
    if (frame.message.id === ABOUT_A_FILE) return { ...frame.message, attached: frame.attached };
    forPython.push(frame.bytes);
  }
}

function nextFrame() {
  const header = fill(Buffer.alloc(HEADER_BYTES));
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
  for (let at = 0; at < bytes.length;) at += stdin.readSync(bytes.subarray(at)) ?? exit();
  return bytes;
}

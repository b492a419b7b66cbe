// `fetch`, with each request as a message to the host. Deno itself is granted no network.

import * as host from "./host.js";

const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 20;
const WITH_NO_BODY = [204, 205, 304];
const DECOMPRESSIONS = { gzip: "gzip", "x-gzip": "gzip", deflate: "deflate", br: "brotli" };
const ownFetch = globalThis.fetch;

export async function fetch(resource, options) {
  const request = new Request(resource, options);
  let url = new URL(request.url), method = request.method;
  if (!/^https?:$/.test(url.protocol)) return ownFetch(request);
  const headers = new Headers([["accept", "*/*"], ["user-agent", "toolkiln"]]);
  for (const [name, value] of request.headers) headers.set(name, value);
  let body = request.body ? await host.leadingToARequest(request.bytes()) : new Uint8Array();
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    const reply = await unlessAborted(request.signal, () => send(url, method, headers, body));
    const response = responseTo(reply, url, hops > 0), location = response.headers.get("location");
    if (!REDIRECTS.includes(reply.status) || location === null || request.redirect === "manual") return response;
    const next = new URL(location, url);
    if (request.redirect === "error" || !/^https?:$/.test(next.protocol)) {
      throw new TypeError(`fetch failed: ${url.origin} redirected the request`);
    }
    if (reply.status === 303 ? method !== "HEAD" : reply.status < 303 && method === "POST") {
      [method, body] = ["GET", new Uint8Array()];
      headers.delete("content-type");
    }
    if (next.origin !== url.origin) ["authorization", "cookie"].forEach((name) => headers.delete(name));
    url = next;
  }
  throw new TypeError(`fetch failed: more than ${MOST_REDIRECTS} redirects`);
}

async function send(url, method, headers, body) {
  const isSecure = url.protocol === "https:", name = url.hostname.replace(/^\[|\]$/g, "");
  const own = [...headers].filter(([name]) => !["host", "content-length"].includes(name));
  const length = body.length || ["POST", "PUT", "PATCH"].includes(method) ? [["content-length", `${body.length}`]] : [];
  const head = {
    name,
    port: Number(url.port || (isSecure ? 443 : 80)),
    tls: isSecure ? { server_name: name } : null,
    method,
    target: url.pathname + url.search,
    headers: [["host", url.host], ...own, ...length],
  };
  try {
    return await host.request(head, body);
  } catch (cause) {
    throw new TypeError(`fetch failed: ${cause.message}`, { cause });
  }
}

function unlessAborted(signal, start) {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    signal.addEventListener("abort", () => reject(signal.reason), { once: true });
    start().then(resolve, reject);
  });
}

function responseTo({ status, reason, headers, body }, url, redirected) {
  const fields = new Headers(headers.map(([name, value]) => [name, inLatin1(value)]));
  const format = body.length && DECOMPRESSIONS[fields.get("content-encoding")?.toLowerCase()];
  const content = format ? new Blob([body]).stream().pipeThrough(new DecompressionStream(format)) : body;
  const options = { status: Math.min(status, 599), statusText: inLatin1(reason), headers: fields };
  const response = new Response(WITH_NO_BODY.includes(status) ? null : content, options);
  const fixed = { url: { value: url.href }, redirected: { value: redirected }, status: { value: status } };
  return Object.defineProperties(response, fixed);
}

export function inLatin1(text) {
  return text.replace(/\s+/g, " ").replace(/[^ -~\x80-\xff]/g, "?");
}

// Lets `node:http` clients through. Each gets one end of a pair of streams, and Node's own server reads the other.
// This is a convenience and not the boundary: a client that goes another way finds no network.

import http from "node:http";
import https from "node:https";
import { duplexPair } from "node:stream";
import { buffer } from "node:stream/consumers";
import { inLatin1 } from "./fetch.js";
import * as host from "./host.js";

const server = http.createServer({ requireHostHeader: false, maxHeaderSize: 256 * 1024 }, relay);
server.keepAliveTimeout = 0;
http.Agent.prototype.createConnection = (options) => connect(options, null);
https.Agent.prototype.createConnection = (options) => connect(options, tlsOf(options));

function connect(options, tls) {
  const [client, ours] = duplexPair().map(likeASocket);
  const place = { name: options.host ?? "localhost", port: Number(options.port) };
  if (options.socketPath) throw new Error("A tool cannot connect to a Unix socket. Use a host and a port.");
  if (options.cert || options.pfx) {
    // The host ends the run, and says why.
    host.ask({ unreadable: place });
    return client;
  }
  const begun = Promise.withResolvers();
  host.leadingToARequest(begun.promise);
  client.once("close", begun.resolve);
  Object.assign(ours, { client, head: { ...place, tls }, begun });
  Object.assign(client, { encrypted: Boolean(tls), authorized: true, remotePort: place.port });
  client.setTimeout(options.timeout ?? 0);
  server.emit("connection", ours);
  return client;
}

function tlsOf({ host, servername, rejectUnauthorized, ca }) {
  const authorities = rejectUnauthorized === false ? null : [ca ?? []].flat().join("\n");
  return { server_name: servername || host, authorities };
}

async function relay(request, response) {
  const { client, head, begun } = request.socket, raw = request.rawHeaders;
  const headers = raw.flatMap((name, at) => at % 2 ? [] : [[name, raw[at + 1]]]);
  try {
    const body = await host.leadingToARequest(buffer(request));
    begun.resolve();
    const reply = await host.request({ ...head, method: request.method, target: request.url, headers }, body);
    const fields = reply.headers.filter(([name]) => name.toLowerCase() !== "connection").flat().map(inLatin1);
    response.sendDate = false;
    response.writeHead(reply.status, inLatin1(reply.reason), fields).end(reply.body);
  } catch (error) {
    client.destroy(error);
  }
}

function likeASocket(stream) {
  let timer;
  for (const name of ["setNoDelay", "setKeepAlive", "ref", "unref"]) stream[name] = () => stream;
  stream.destroySoon = () => stream.end();
  stream.setTimeout = (milliseconds, listener) => {
    clearTimeout(timer);
    if (listener) stream.once("timeout", listener);
    if ((stream.timeout = milliseconds)) timer = setTimeout(() => stream.emit("timeout"), milliseconds);
    return stream;
  };
  return stream;
}

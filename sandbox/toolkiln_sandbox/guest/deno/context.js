// What a tool receives in a parameter of the type `ToolContext`. Exports carry this file.

import { isPlain } from "./values/results.js";

class QueryError extends Error {
  name = "QueryError";
}

export class ToolContext {
  #state;
  #ask;

  constructor({ state = {}, user = "", call_id = "" } = {}, ask = null) {
    Object.assign(this, { user, callId: call_id });
    this.#state = Object.setPrototypeOf(state, null);
    this.#ask = ask;
  }

  getState = (key, fallback) => key in this.#state ? this.#state[key] : fallback;

  setState = (key, value) => {
    if (typeof key !== "string") throw new TypeError(`A state's key must be text, not a ${typeof key}.`);
    // The host merges this into what it holds, so a key that was left out would keep its old value.
    this.#state[key] = value ?? null;
  };

  query = async (connection, sql, parameters) => {
    const rows = await this.#send(connection, sql, parameters, false);
    return rows.map((row) => mapped(row, unpacked));
  };

  execute = (connection, sql, parameters) => this.#send(connection, sql, parameters, true);

  async #send(connection, sql, parameters = {}, writes) {
    if (!this.#ask) throw new QueryError("A connection can be used only while toolkiln runs the tool.");
    if (typeof connection !== "string" || typeof sql !== "string" || !isPlain(parameters)) {
      throw new TypeError('Give a name, SQL and an object, as in query("shop", "select ... where id = :id", { id }).');
    }
    const { message } = await this.#ask({ query: { connection, sql, parameters: mapped(parameters, packed), writes } });
    if ("error" in message) throw new QueryError(message.error);
    return message.result;
  }
}

/** As `cells.py` packs a value. */
function packed(value) {
  if (value === null || ["string", "boolean"].includes(typeof value)) return value;
  if (typeof value === "number") return Number.isFinite(value) ? value : { $float: String(value) };
  if (typeof value === "bigint") return JSON.rawJSON(String(value));
  if (value instanceof Date) return { $datetime: value.toISOString() };
  if (value instanceof Uint8Array) return { $bytes: Buffer.from(value).toString("base64") };
  if (Array.isArray(value) || value instanceof Set) return [...value].map(packed);
  if (isPlain(value)) return { $object: mapped(value, packed) };
  throw new TypeError(`A query cannot take ${value?.constructor?.name ?? value}. Give text, a number, a Date or null.`);
}

/** Decimals, dates and times stay text, since a number would lose digits and a `Date` would add a time zone. */
function unpacked(value) {
  if (!isPlain(value)) return Array.isArray(value) ? value.map(unpacked) : value;
  const [[kind, content]] = Object.entries(value);
  if (kind === "$float") return Number(content.replace("inf", "Infinity"));
  if (kind === "$bytes") return Buffer.from(content, "base64");
  return kind === "$object" ? mapped(content, unpacked) : content;
}

function mapped(object, change) {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
}

// Kinds of failure. The files in this folder use nothing of Deno's, because exports carry them to Node.

const MISTAKES =
  /^Cannot (read|set|destructure|convert|mix|use)|is not (a function|a constructor|iterable)|^Assignment to/;

/** The tool's definition, arguments or result cannot be used. The message is complete as it is. */
export class Rejected extends Error {
  constructor(failure, message) {
    super(message);
    this.failure = failure;
  }
}

/** Whether it is a mistake in the code, and not an error that the tool means to throw. */
export function isSlip(error) {
  const isMistake = error instanceof TypeError && MISTAKES.test(error.message);
  const isEndless = error instanceof RangeError && error.message.startsWith("Maximum call stack");
  return isMistake || isEndless || error instanceof ReferenceError || error?.cause instanceof ReferenceError;
}

export function summary(error) {
  if (!(error instanceof Error)) return `Error: ${typeof error === "object" ? shown(error, 4000) : String(error)}`;
  // A class of the tool's own seldom sets `name`.
  const name = error.name === "Error" ? error.constructor.name : error.name;
  return error.message ? `${name}: ${error.message}` : name;
}

export function shown(value, most = 80) {
  let text = "an object that holds itself";
  try {
    text = JSON.stringify(value, (_, one) => typeof one === "bigint" ? String(one) : one) ?? String(value);
  } catch {
    // That text stands.
  }
  return text.length <= most ? text : `${text.slice(0, most - 3)}...`;
}

// Jobs that take the paths that a call takes. V8 compiles each function at its first use, and now nobody is waiting.

const TEXT = { type: "string" }, NUMBER = { type: "number" };
const ROW = { type: "object", properties: { a: TEXT, b: NUMBER }, required: ["a"], additionalProperties: false };
const SIGNATURE = {
  form: "function",
  layout: ["<input>"],
  schema: { properties: { rows: { type: "array", items: ROW } } },
};
const CODE = `
interface Row { a: string; b?: number }
/** Text. */
async function f({ rows = [] }: { rows: Row[] }): Promise<Record<string, unknown>> {
  for (const row of rows) if (row.a === "" || !(row.b as number)) throw new Error(\`No \${row.a}.\`);
  return { rows: rows.map((row) => ({ ...row })), total: rows.length * 2 + 1 };
}
__signature__ = ${JSON.stringify(JSON.stringify(SIGNATURE))};
`;
const WITH_ZOD = `
const { z } = await __import__("zod");
const inputSchema = z.object({ rows: z.array(z.object({ a: z.string().min(1).describe("A."), b: z.number().min(0).optional() })) });
inputSchema.parse({ rows: [{ a: "a", b: 1 }] });
`;

export function rehearsals(imports) {
  const rows = Array.from({ length: 30 }, () => ({ a: "a", b: 1 }));
  const definitions = ["__define__(() => [f]);"];
  if (imports.includes("zod")) definitions.push(`${WITH_ZOD}__define__(() => [f, { inputSchema }]);`);
  return definitions.map((definition) => ({ code: CODE + definition, arguments: { rows }, state: {} }));
}

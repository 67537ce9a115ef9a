/** Reads the payloads that views/encoding.py packs. */
import { each, type Job } from "../jobs";

export const PACKED_TYPE = "application/x-graphtrace-columns";

type Part = [start: number, end: number];
type PackedInts = { $packed: "ints"; width: 1 | 2 | 4; steps: boolean; part: Part };
type Reference =
  | PackedInts
  | { $packed: "floats"; part: Part }
  | { $packed: "fractions"; divisor: number; ints: PackedInts }
  | { $packed: "coded"; codes: PackedInts; values: unknown[] | Reference }
  | { $packed: "list" | "dict"; pages: Part[] };

const WIDTHS = { 1: Int8Array, 2: Int16Array, 4: Int32Array };
const decoder = new TextDecoder();

const parse = (bytes: Uint8Array) => JSON.parse(decoder.decode(bytes));

/** Each column gets a buffer of its own, which is aligned and can be sent to the worker alone. It stays narrow if it can. */
function intsOf({ width, steps, part }: PackedInts, parts: Uint8Array): Int8Array | Int16Array | Int32Array {
  const sent = new WIDTHS[width](parts.slice(...part).buffer);
  if (!steps) return sent;
  const values = new Int32Array(sent);
  for (let at = 1; at < values.length; at++) values[at] += values[at - 1];
  return values;
}

function* follow(reference: Reference, parts: Uint8Array): Job<unknown> {
  switch (reference.$packed) {
    case "ints":
      return intsOf(reference, parts);
    case "floats":
      return new Float64Array(parts.slice(...reference.part).buffer);
    case "fractions": {
      const whole = intsOf(reference.ints, parts);
      const values = new Float64Array(whole.length);
      yield* each(whole, (value, at) => {
        values[at] = value < 0 ? Number.NaN : value / reference.divisor;
      });
      return values;
    }
    case "coded": {
      const distinct = Array.isArray(reference.values) ? reference.values : yield* follow(reference.values, parts);
      const codes = intsOf(reference.codes, parts);
      // An array that grows leaves its smaller selves for the collector.
      const values = new Array(codes.length);
      yield* each(codes, (code, at) => {
        values[at] = (distinct as unknown[])[code];
      });
      return values;
    }
    default: {
      const whole: unknown[] | object = reference.$packed === "list" ? [] : {};
      for (const page of reference.pages) {
        const entries = parse(parts.subarray(...page));
        if (Array.isArray(whole)) whole.push(...entries);
        else Object.assign(whole, entries);
        yield;
      }
      return whole;
    }
  }
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

function* resolved(value: Record<string, unknown>, parts: Uint8Array): Job<unknown> {
  if ("$packed" in value) {
    yield;
    return yield* follow(value as Reference, parts);
  }
  for (const [key, inner] of Object.entries(value)) if (isObject(inner)) value[key] = yield* resolved(inner, parts);
  return value;
}

/** From the chunks in which it arrived. */
export function* unpack(chunks: Uint8Array[]): Job<unknown> {
  const bytes = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let filled = 0;
  for (const chunk of chunks) {
    if (filled > 0) yield;
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  const headEnd = 4 + new DataView(bytes.buffer).getUint32(0, true);
  const head = parse(bytes.subarray(4, headEnd));
  return isObject(head) ? yield* resolved(head, bytes.subarray(headEnd)) : head;
}

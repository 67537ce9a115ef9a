// Builds the bundle that the Python package ships.
//   --check    write nothing; fail if the files there differ from what the sources build
//   --out DIR  use another folder
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";
import { notices } from "./notices.mjs";

const root = import.meta.dirname;
const { values: options } = parseArgs({ options: { check: { type: "boolean" }, out: { type: "string" } } });
const folder = options.out ? resolve(options.out) : join(root, "../tb_plugin_graphtrace/static");

async function bundle(entry, settings) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    legalComments: "none",
    // Short lines keep the committed bundle's deltas small.
    lineLimit: 500,
    ...settings,
  });
  return { text: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

const styles = await bundle("src/index.css", { lineLimit: 0 });
const page = await bundle("src/index.tsx", { format: "esm", define: { STYLES: JSON.stringify(styles.text) } });
const worker = await bundle("src/graph/worker.ts", { format: "iife" });

const files = Object.entries({
  "index.js": page.text,
  "worker.js": worker.text,
  "viz.js": readFileSync(join(root, "node_modules/@viz-js/viz/dist/viz-global.js")),
  "THIRD_PARTY_NOTICES.txt": notices([...page.inputs, ...worker.inputs]),
}).map(([name, content]) => ({ path: join(folder, name), bytes: Buffer.from(content) }));

const stale = files.filter(({ path, bytes }) => !existsSync(path) || !bytes.equals(readFileSync(path)));
if (options.check) {
  for (const { path } of stale) console.error(`${path} is stale: run "npm run build" in frontend/ and commit it.`);
  process.exitCode = stale.length > 0 ? 1 : 0;
} else {
  mkdirSync(folder, { recursive: true });
  for (const { path, bytes } of stale) writeFileSync(path, bytes);
}

import { readdirSync, readFileSync } from "node:fs";

const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8").trim();
const manifest = (name) => JSON.parse(read(`node_modules/${name}/package.json`));
const section = (title, text) => `${"=".repeat(80)}\n${title}\n${"=".repeat(80)}\n\n${text}\n`;

function packageNotice(name) {
  const folder = `node_modules/${name}/`;
  const file = readdirSync(new URL(folder, import.meta.url)).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} is bundled but has no licence file`);
  return section(`${name} ${manifest(name).version}`, read(folder + file));
}

/** The npm package ships no licence file, for itself or for what is compiled into it. */
function vizNotices() {
  const provenance = read("node_modules/@viz-js/viz/lib/provenance.json");
  const versionOf = (pattern) => provenance.match(pattern)[1];
  const mit = (...holders) =>
    `${holders.map((holder) => `Copyright (c) ${holder}`).join("\n")}\n\n${read("licences/MIT.txt")}`;
  return [
    section(`Viz.js ${manifest("@viz-js/viz").version} (viz.js)`, mit("Michael Daines")),
    section(
      `Graphviz ${versionOf(/graphviz-([\d.]+)\.tar/)} (compiled into viz.js)`,
      "Copyright (c) AT&T Intellectual Property and the Graphviz authors\n" +
        `Its source code is at https://graphviz.org/download/source/\n\n${read("licences/EPL-2.0.txt")}`,
    ),
    section(
      `Expat ${versionOf(/expat-([\d.]+)\.tar/)} (compiled into viz.js)`,
      mit("1998-2000 Thai Open Source Software Center Ltd and Clark Cooper", "Expat maintainers"),
    ),
    section(
      `The runtime of Emscripten ${versionOf(/emsdk@([\d.]+)/)}, with musl libc (compiled into viz.js)`,
      mit("Emscripten authors", "Rich Felker, et al."),
    ),
  ];
}

/** The licence texts for a bundle made from these source files. */
export function notices(inputs) {
  const names = inputs.map((path) => path.match(/node_modules\/((?:@[^/]+\/)?[^/]+)/)?.[1]);
  const bundled = [...new Set(names)].filter((name) => name && name !== "@viz-js/viz").sort();
  const heading = "The files in this folder bundle the following software.\n";
  return [heading, ...bundled.map(packageNotice), ...vizNotices()].join("\n");
}

// Runs build.mjs whenever a file in src/ changes. It looks at their times, since a watch on a file is lost when an
// editor saves by renaming.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const LOOK_EVERY_MS = 300;
const sources = join(import.meta.dirname, "src");

function stamp() {
  const timeOf = (name) => statSync(join(sources, name), { throwIfNoEntry: false })?.mtimeMs;
  return JSON.stringify(readdirSync(sources, { recursive: true }).map((name) => [name, timeOf(name)]));
}

let built;
for (;;) {
  const now = stamp();
  if (now !== built) {
    built = now;
    const { status } = spawnSync(process.execPath, [join(import.meta.dirname, "build.mjs")], { stdio: "inherit" });
    console.log(status === 0 ? "Built the bundle. Reload the page." : "The build failed, so the last bundle stays.");
  }
  await sleep(LOOK_EVERY_MS);
}

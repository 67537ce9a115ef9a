import type { Index, Problem } from "./wire";

/** The logdir's problems, less those inside an unrelated run: they show when that run is opened. */
export function problemsAround({ logdir, runs, problems }: Index, run: string): Problem[] {
  const root = logdir.replace(/\/?$/, "/");
  const isUnder = (path: string, folder: string) => folder === "." || `${path}/`.startsWith(`${folder}/`);
  const unrelated = runs.filter(({ name }) => !isUnder(name, run) && !isUnder(run, name));
  const inRun = (path: string, name: string) => isUnder(path, root + name);
  return problems.filter(({ path }) => !unrelated.some(({ name }) => inRun(path, name)));
}

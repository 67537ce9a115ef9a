import { expect, test } from "vitest";
import { problemsAround } from "./problems";

test("a run shows its own problems, its parent's and those in no run, but not another run's", () => {
  const index = {
    logdir: "/logs",
    runs: [".", "a", "a/train", "ab"].map((name) => ({ name, empty: false, has_events: true })),
    default_run: "a",
    models: [],
    has_profile_plugin: false,
    from_logdir_spec: false,
    problems: ["/logs/a/train/x", "/logs/a/y", "/logs/ab/z", "/logs/locked"].map((path) => ({
      path,
      message: "",
      cause: "damaged" as const,
    })),
  };
  const paths = (run: string) => problemsAround(index, run).map(({ path }) => path);
  expect(paths("a/train")).toEqual(["/logs/a/train/x", "/logs/a/y", "/logs/locked"]);
  expect(paths("ab")).toEqual(["/logs/ab/z", "/logs/locked"]);
});

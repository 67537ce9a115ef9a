import { signal } from "@preact/signals";
import { expect, test } from "vitest";
import { Resource } from "./resource";

test("a slow answer to an older request never replaces a newer one", async () => {
  const asked = signal("first");
  const answer: Record<string, (text: string) => void> = {};
  const resource = new Resource(
    () =>
      new Promise<string>((resolve) => {
        answer[asked.value] = resolve;
      }),
  );
  const first = resource.settled;
  asked.value = "second";
  answer.second("new");
  await resource.settled;
  answer.first("old");
  await first;
  expect([resource.data.value, resource.busy.value]).toEqual(["new", false]);
});

test("a failure takes the last answer away, so that no stale number shows", async () => {
  const fails = signal(false);
  const resource = new Resource(() => (fails.value ? Promise.reject(new Error("No such step.")) : Promise.resolve(1)));
  await resource.settled;
  expect(resource.data.value).toBe(1);
  fails.value = true;
  await resource.settled;
  expect([resource.data.value, resource.error.value]).toEqual([null, "No such step."]);
});

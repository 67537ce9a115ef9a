import type { StepChoice } from "../data/query";

/** The choice of the steps between two, both included, in either order. */
export function rangeChoice(one: number, other: number): StepChoice {
  return one === other ? String(one) : `${Math.min(one, other)}:${Math.max(one, other) + 1}`;
}

export function describeChoice(choice: StepChoice): string {
  if (choice === "steady") return "Steady";
  if (choice === "all") return "All";
  const [first, end] = choice.split(":");
  return end === undefined ? `Step ${first}` : `${first || 0} to ${end ? Number(end) - 1 : "the last"}`;
}

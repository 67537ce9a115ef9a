import type { StepChoice } from "../data/query";
import type { StepInfo } from "../data/wire";

/** The choice of the steps between two, both included, in either order. */
export function rangeChoice(one: number, other: number): StepChoice {
  return one === other ? String(one) : `${Math.min(one, other)}:${Math.max(one, other) + 1}`;
}

/** A choice counts from 0 within the trace, but people know a step by the number that its writer gave it. */
export function describeChoice(choice: StepChoice, steps: StepInfo[]): string {
  if (choice === "steady") return "Steady";
  if (choice === "all") return "All";
  const [first, end] = choice.split(":");
  const label = (position: number) => steps[Math.min(position, steps.length - 1)]?.label ?? position;
  if (end === undefined) return `Step ${label(Number(first))}`;
  return `${label(Number(first))} to ${label(end ? Number(end) - 1 : steps.length)}`;
}

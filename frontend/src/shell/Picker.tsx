import { NEEDS_SERVER } from "../data/frozen";
import { useStore } from "../state/store";

export interface Choice {
  value: string;
  label: string;
  group?: string;
  /** Whether an exported page can show it. */
  offline?: boolean;
  pick(): void;
}

interface PickerProps {
  label: string;
  value: string;
  choices: Choice[];
  /** While its value is "", the label stands in the box, which leaves the room to the pickers in use. */
  optional?: boolean;
}

export function Picker({ label, value, choices, optional }: PickerProps) {
  const { frozen } = useStore().source;
  const off = frozen && choices.filter((choice) => choice.offline).length < 2;
  const current = choices.find((choice) => choice.value === value);
  const unused = optional && value === "";
  const groups = [...new Set(choices.map((choice) => choice.group))];
  const options = (group: string | undefined) =>
    choices
      .filter((choice) => choice.group === group)
      .map((choice) => (
        <option key={choice.value} value={choice.value} disabled={frozen && !choice.offline}>
          {unused && choice === current ? `${label}…` : choice.label}
        </option>
      ));
  return (
    <label class={unused ? "picker unused" : "picker"} title={off ? NEEDS_SERVER : unused ? undefined : current?.label}>
      {!unused && <span>{label}</span>}
      <select
        aria-label={label}
        value={value}
        disabled={off}
        onChange={({ currentTarget }) => choices.find((choice) => choice.value === currentTarget.value)?.pick()}
      >
        {!current && <option value={value}>{unused ? `${label}…` : value}</option>}
        {groups.map((group) =>
          group ? (
            <optgroup key={group} label={group}>
              {options(group)}
            </optgroup>
          ) : (
            options(group)
          ),
        )}
      </select>
    </label>
  );
}

import type { ReportState } from "../state/report";
import { useStore } from "../state/store";

export function CallPicker({ report }: { report: ReportState }) {
  const store = useStore();
  const values = report.values.data.value;
  if (!values) return null;
  if (values.calls.length === 1) return <span class="muted">{values.calls[0]}</span>;
  return (
    <select
      aria-label="Call"
      class="call-picker"
      value={values.call}
      onChange={({ currentTarget }) => store.update({ call: Number(currentTarget.value) }, "replace")}
    >
      {values.calls.map((title, call) => (
        <option key={call} value={call}>
          {title}
        </option>
      ))}
    </select>
  );
}

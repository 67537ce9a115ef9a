import type { Diagnosis } from "../data/wire";
import { Paste } from "../ui/Copy";
import { Icon } from "../ui/Icon";

export function Diagnoses({ diagnoses }: { diagnoses: Diagnosis[] }) {
  if (diagnoses.length === 0) return null;
  return (
    <ul class="diagnoses" aria-label="Diagnoses">
      {diagnoses.map(({ path, level, message, remedy, paste }) => (
        <li key={path + message} class={level}>
          <Icon name={level === "problem" ? "alert" : "info"} />
          <div>
            <p>
              <b>{message}</b>
            </p>
            <p>{remedy}</p>
            {paste && <Paste code={paste} />}
            {!message.includes(path) && <code class="muted">{path}</code>}
          </div>
        </li>
      ))}
    </ul>
  );
}

/** The pages that stand in for a report. */
import type { ComponentChildren } from "preact";
import type { Progress } from "../data/source";
import { Diagnoses } from "../files/Diagnoses";
import { useStore } from "../state/store";
import { Paste } from "../ui/Copy";
import { useResource } from "../ui/hooks";

const RECIPES = [
  {
    title: "Keras",
    code: "model.fit(x, y, callbacks=[keras.callbacks.TensorBoard(logdir, profile_batch=(1, 20))])",
  },
  {
    title: "A tf.function",
    code: `tf.summary.trace_on(graph=True, profiler=True, profiler_outdir=logdir)
for batch in dataset.take(20):
    train_step(batch)
with tf.summary.create_file_writer(logdir).as_default():
    tf.summary.trace_export("train_step", step=0)`,
  },
  {
    title: "JAX",
    code: `with jax.profiler.trace(logdir):
    for batch in batches:
        state = train_step(state, batch)
    jax.block_until_ready(state)`,
  },
];

function Card({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="page">
      <div class="card">
        <h1>{title}</h1>
        {children}
      </div>
    </div>
  );
}

export function ProgressBar({ progress }: { progress: Progress }) {
  return (
    <label class="progress late">
      <progress value={progress.fraction} />
      {progress.stage}…
    </label>
  );
}

export function Loading({ progress }: { progress: Progress }) {
  return (
    <div class="message">
      <ProgressBar progress={progress} />
    </div>
  );
}

export function Failure({ message, onRetry }: { message: string; onRetry(): void }) {
  const store = useStore();
  const fallback = store.loader.index.value?.default_run ?? null;
  function startOver() {
    store.openRun(fallback);
    onRetry();
  }
  return (
    <Card title="This cannot be shown">
      <p class="failure" role="alert">
        {message}
      </p>
      <div class="actions">
        <button type="button" class="button" onClick={onRetry}>
          Try again
        </button>
        {fallback !== null && (
          <button type="button" class="button" onClick={startOver}>
            Open the default view
          </button>
        )}
      </div>
    </Card>
  );
}

export function Empty() {
  const { loader, source, view } = useStore();
  const index = loader.index.value;
  const { run } = view.value;
  const files = useResource(() => (run === null ? null : source.files(run)), [run, index]);
  const problems = [...(index?.problems ?? []), ...(loader.report.value?.structure.problems ?? [])];
  const diagnoses = files.data.value?.diagnoses ?? [];
  const undiagnosed = new Map(
    problems.filter(({ path }) => !diagnoses.some((found) => found.path === path)).map((one) => [one.path, one]),
  );
  return (
    <Card title="No graph or profile to show yet">
      <p>
        GraphTrace draws each op of a model with its inputs and its time. It found nothing to draw in{" "}
        {run !== null && "the run "}
        <code>{run ?? index?.logdir}</code>.
      </p>
      {[...undiagnosed.values()].map(({ path, message }) => (
        <p key={path} class="failure">
          <code>{path}</code>: {message}
        </p>
      ))}
      <Diagnoses diagnoses={diagnoses} />
      <p>Record a graph and a profile in one of these ways, then press TensorBoard's reload button.</p>
      {RECIPES.map(({ title, code }) => (
        <section key={title}>
          <h2>{title}</h2>
          <Paste code={code} />
        </section>
      ))}
      <p class="muted">
        A SavedModel, a frozen <code>.pb</code> or <code>.pbtxt</code>, an <code>.xplane.pb</code> or a trace JSON file
        opens as it is: point <code>--logdir</code> at it or at its folder.
      </p>
    </Card>
  );
}

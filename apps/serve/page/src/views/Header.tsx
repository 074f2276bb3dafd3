import { useState } from "preact/hooks";
import { call } from "../api";
import { counted, spent } from "../format";
import { useAction } from "../hooks";
import type { Command, Outcome, Session } from "../types";
import { Badge, Trouble } from "./parts";

const RESUMABLE = ["paused", "interrupted", "stopped", "planned"];
const EVIDENCE: Record<string, string> = {
  user: "Your check failed before, and passes now.",
  existing: "The project's own tests failed before, and pass now.",
  model: "A check failed before and passes now, but the model wrote that check.",
};

function Verdict({ outcome }: { outcome: Outcome }) {
  const tone = { verified: "good", failed: "bad" }[outcome.status] ?? "";
  const words = EVIDENCE[outcome.evidence] ?? (outcome.answer || outcome.reason);
  return (
    <div class={`notice ${tone}`} id="verdict">
      <span class="sentence">{words || "It has a plan, and no work has begun."}</span>
      {outcome.doubts.map((doubt) => (
        <p key={doubt}>
          <b>Doubt:</b> {doubt}
        </p>
      ))}
    </div>
  );
}

type Props = { session: Session; base: string; send: (command: Command) => Promise<unknown>; canAmend: boolean };

export function Header({ session, base, send, canAmend }: Props) {
  const { act, isBusy, problem } = useAction();
  const [form, setForm] = useState<"add" | "undo">();
  const [undone, setUndone] = useState("");
  const leaves = session.tasks.filter((task) => task.is_leaf);
  const passed = leaves.filter((task) => task.status === "passed").length;
  const isRunning = session.status === "running";
  const submit = (work: (text: string) => Promise<unknown>) => (event: SubmitEvent) => {
    event.preventDefault();
    const text = String(new FormData(event.currentTarget as HTMLFormElement).get("text") ?? "");
    act(() => work(text).then(() => setForm(undefined)));
  };
  const undo = async () => {
    const { restored, skipped } = await call<Record<"restored" | "skipped", string[]>>(`${base}/undo`, {});
    setUndone(
      `Restored ${counted(restored.length, "file")}.${skipped.length ? ` Edited since, and left: ${skipped.join(", ")}.` : ""}`,
    );
  };
  return (
    <header>
      <div class="title">
        <Badge status={session.status} />
        <h1 title={session.goal}>{session.goal}</h1>
        <div class="actions">
          {session.here && (
            <button type="button" id="pause" disabled={isBusy} onClick={() => act(() => send({ command: "pause" }))}>
              Pause
            </button>
          )}
          {RESUMABLE.includes(session.status) && !session.chat && (
            <button
              type="button"
              id="resume"
              class="primary"
              disabled={isBusy}
              onClick={() => act(() => call(`${base}/resume`, {}))}
            >
              Resume
            </button>
          )}
          {canAmend && (
            <button
              type="button"
              id="add"
              aria-expanded={form === "add"}
              onClick={() => setForm(form === "add" ? undefined : "add")}
            >
              Add a task
            </button>
          )}
          {!isRunning && (
            <button
              type="button"
              id="undo"
              aria-expanded={form === "undo"}
              onClick={() => setForm(form === "undo" ? undefined : "undo")}
            >
              Undo
            </button>
          )}
        </div>
      </div>
      <div class="facts">
        <progress value={passed} max={leaves.length} aria-label="Tasks that have passed" />
        <span>
          {passed} of {counted(leaves.length, "task")}
        </span>
        <span>{counted(session.usage.total.calls, "call")}</span>
        <span>{spent(session.usage.total)}</span>
        {isRunning && !session.here && <span>It runs in a terminal, and is steered there.</span>}
      </div>
      {form === "add" && (
        <form class="inline" onSubmit={submit((text) => send({ command: "add", text }))}>
          <input name="text" required aria-label="The task" placeholder="What else should be done?" />
          <button type="submit" class="primary" disabled={isBusy}>
            Add
          </button>
        </form>
      )}
      {form === "undo" && (
        <form class="inline" onSubmit={submit(undo)}>
          <span>Take back all that this session changed? A file that has been edited since is left alone.</span>
          <button type="submit" class="primary" disabled={isBusy}>
            Take it back
          </button>
        </form>
      )}
      <Trouble problem={problem ?? session.error} />
      {session.error && (
        <form class="inline" onSubmit={submit((api_key) => call(`${base}/resume`, { api_key }))}>
          <input
            name="text"
            type="password"
            autocomplete="off"
            aria-label="Key"
            placeholder="A key, if the server wants one"
          />
          <button type="submit">Resume with it</button>
        </form>
      )}
      {undone ? <p class="notice">{undone}</p> : session.outcome && <Verdict outcome={session.outcome} />}
    </header>
  );
}

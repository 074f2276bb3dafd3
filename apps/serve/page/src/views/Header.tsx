import { useState } from "preact/hooks";
import { call } from "../api";
import { counted, inPageWords, short, spent } from "../format";
import { useAction, useDraft } from "../hooks";
import type { Command, Session } from "../types";
import { KeptAside } from "./KeptAside";
import { Badge, Fold, Marked, Trouble } from "./parts";
import { ServerFields, serverChoices } from "./ServerFields";

const RESUMABLE = ["paused", "interrupted", "stopped", "planned"];
/** A field that a button has opened takes the keys. */
const focus = (field: HTMLInputElement | null) => field?.focus();
const TONES: Record<string, string> = { verified: "good", failed: "bad" };

function Verdict({ session: { status, verdict, outcome } }: { session: Session }) {
  return (
    <div class={`notice ${TONES[status] ?? ""}`} id="verdict">
      <span class="sentence">
        <Marked text={inPageWords(verdict) || "It has a plan, and no work has begun."} />
      </span>
      {outcome?.doubts.map((doubt) => (
        <p key={doubt}>
          <b>Doubt:</b> {doubt}
        </p>
      ))}
    </div>
  );
}

/** A budget holds for each run of a session, or each turn of a chat. */
function Budget({ session: { settings, this_run } }: { session: Session }) {
  const { budget_tokens: tokens, max_cost: dollars } = settings;
  const left = (budget: number, used: number) => Math.max(budget - used, 0);
  return (
    <>
      {!!tokens && (
        <span class="budget">
          {short(left(tokens, this_run.tokens.input + this_run.tokens.output))} of {short(tokens)} tokens left
        </span>
      )}
      {!!dollars && (
        <span class="budget">
          ${left(dollars, this_run.cost_usd ?? 0).toFixed(4)} of ${dollars} left
        </span>
      )}
    </>
  );
}

/** The latest is shown, and the others are folded. */
function Warnings({ warnings }: { warnings: string[] }) {
  return (
    <div class="faint" id="warnings">
      <Fold
        summary={
          <Marked
            text={`${counted(warnings.length, "warning")}: ${inPageWords(warnings.at(-1) ?? "").slice(0, 160)}`}
          />
        }
      >
        <ul>
          {warnings.map((warning) => (
            <li class="prose">{warning}</li>
          ))}
        </ul>
      </Fold>
    </div>
  );
}

type Props = { session: Session; base: string; send: (command: Command) => Promise<unknown>; canAmend: boolean };

export function Header({ session, base, send, canAmend }: Props) {
  const { act, isBusy, problem } = useAction();
  const [form, setForm] = useState<"add" | "undo">();
  const [undone, setUndone] = useState<string[]>([]);
  const [task, setTask] = useDraft(`${base} task`);
  const leaves = session.tasks.filter((task) => task.is_leaf && task.status !== "skipped");
  const passed = leaves.filter((task) => task.status === "passed").length;
  const isRunning = session.status === "running";
  const mayResume = RESUMABLE.includes(session.status) && !session.chat;
  const isStuck = mayResume && (!!session.error || session.status === "paused");
  const submit = (work: (form: HTMLFormElement) => Promise<unknown>) => (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    act(() => work(form).then(() => setForm(undefined)));
  };
  const undo = async () => setUndone((await call<{ lines: string[] }>(`${base}/undo`, {})).lines);
  return (
    <header>
      <div class="title">
        <Badge status={session.status} />
        <h1 title={session.goal}>{session.goal}</h1>
        <div class="actions">
          {session.here && !session.chat && (
            <button type="button" id="pause" disabled={isBusy} onClick={() => act(() => send({ command: "pause" }))}>
              Pause
            </button>
          )}
          {mayResume && !isStuck && (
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
          {!isRunning && session.status !== "undone" && (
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
        {!session.chat && <progress value={passed} max={leaves.length} aria-label="Tasks that have passed" />}
        <span>
          {session.chat ? counted(session.turns.length, "turn") : `${passed} of ${counted(leaves.length, "task")}`}
        </span>
        <span>{counted(session.usage.total.calls, "call")}</span>
        <span>{spent(session.usage.total)}</span>
        <Budget session={session} />
        {session.settings.model && <span id="model">{session.settings.model}</span>}
        {isRunning && !session.here && <span>It runs in a terminal, and is steered there.</span>}
      </div>
      {session.warnings.length > 0 && !session.requests.some(({ topic }) => topic === "plan") && (
        <Warnings warnings={session.warnings} />
      )}
      {form === "add" && (
        <form class="inline" onSubmit={submit(() => send({ command: "add", text: task }).then(() => setTask("")))}>
          <input
            name="text"
            ref={focus}
            required
            aria-label="The task"
            placeholder="What else should be done?"
            value={task}
            onInput={(event) => setTask(event.currentTarget.value)}
          />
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
      {session.outcome && session.status !== "answered" && <Verdict session={session} />}
      {session.best_kept !== null && !isRunning && session.status !== "applied" && (
        <KeptAside base={base} kept={session.kept} best={session.best_kept} />
      )}
      {undone.length > 0 && session.status !== "applied" && !isRunning && (
        <p class="notice sentence" id="undone">
          {undone.join("; ")}
        </p>
      )}
      {isStuck && (
        <form class="fields" onSubmit={submit((form) => call(`${base}/resume`, serverChoices(form)))}>
          <ServerFields now={session.settings} />
          <button type="submit" id="resume" class="primary" disabled={isBusy}>
            Resume
          </button>
        </form>
      )}
    </header>
  );
}

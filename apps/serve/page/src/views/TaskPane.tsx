import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { describe, inPageWords, seconds } from "../format";
import type { Attempt, History } from "../history";
import { useAction, useApi } from "../hooks";
import type { Command, Detail, Row, Task, Transcript } from "../types";
import { Badge, Check, Diff, Mark, Marked, Retrying, Trouble } from "./parts";
import { RepairView } from "./Repair";
import { textOf } from "./ServerFields";

const LISTS = {
  constraints: "Constraints",
  inputs: "Reads",
  outputs: "Writes",
  checks: "Checks",
  tests: "Tests",
  depends_on: "After",
};

/** What is inside is drawn, and fetched, only once it is open. */
function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}

function Exchange({ path }: { path: string }) {
  const { data, problem } = useApi<Transcript>(path);
  if (!data) return <Trouble problem={problem} />;
  const said = (role: string, text: string) =>
    text && (
      <pre class={`message ${role}`} data-role={role}>
        {text}
      </pre>
    );
  return (
    <>
      {data.request.messages.map(({ role, content }) => said(role, content))}
      {data.replies.map(({ text, reasoning, tool_calls }) => (
        <>
          {said("thinking", reasoning)}
          {said("reply", [text, ...tool_calls.map((call) => `${call.name} ${call.arguments}`)].join("\n").trim())}
        </>
      ))}
    </>
  );
}

function AttemptFold({ base, attempt, isLatest }: { base: string; attempt: Attempt; isLatest: boolean }) {
  const summary = (
    <>
      <Mark status={attempt.status} /> <b>{attempt.number}</b> {attempt.how}{" "}
      <small>{attempt.status !== "running" && seconds(attempt.end - attempt.start)}</small>
      <span class="clipped faint">
        <Marked text={inPageWords(attempt.summary)} />
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {attempt.status === "failed" && <p class="prose">{inPageWords(attempt.summary)}</p>}
      {attempt.repair && !isLatest && <RepairView repair={attempt.repair} />}
      {attempt.steps.length === 0 && !attempt.repair && attempt.status !== "running" && (
        <p class="faint">It tried a draft from an earlier call.</p>
      )}
      {attempt.steps.map((step) =>
        step.event === "model_called" ? (
          <Fold key={step.seq} summary={`Sent and received: ${describe(step)}`}>
            <Exchange path={`${base}/transcripts/${step.transcript}`} />
          </Fold>
        ) : (
          <p key={step.seq} class="mono">
            {describe(step)}
          </p>
        ),
      )}
      {attempt.results.map((result) => (
        <Check key={result.command} result={result} />
      ))}
    </Fold>
  );
}

function Contract({ task }: { task: Task }) {
  const lists = Object.entries(LISTS).map(([key, name]) => [name, task[key as keyof typeof LISTS]] as const);
  return (
    <>
      <p class="prose">
        <Marked text={task.instructions} />
      </p>
      {task.interface && <pre>{task.interface}</pre>}
      <dl>
        {lists.map(
          ([name, items]) =>
            items && (
              <>
                <dt>{name}</dt>
                <dd>
                  {items.map((item) => (
                    <code key={item}>{item}</code>
                  ))}
                </dd>
              </>
            ),
        )}
      </dl>
    </>
  );
}

type Send = (command: Command) => Promise<unknown>;

function Redo({ node, send }: { node: string; send: Send }) {
  const { act, isBusy, problem } = useAction();
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const text = textOf(event.currentTarget as HTMLFormElement, "hint");
    act(() => send(text ? { command: "hint", node, text } : { command: "redo", node }));
  };
  return (
    <>
      <form class="inline" onSubmit={submit}>
        <input name="hint" aria-label="A hint" placeholder="A hint for the model, if you have one" />
        <button type="submit" id="redo" disabled={isBusy}>
          Redo
        </button>
      </form>
      <Trouble problem={problem} />
    </>
  );
}

type Props = { base: string; row: Row; history: History; clauses: [string, string][]; send?: Send };

export function TaskPane({ base, row, history, clauses, send }: Props) {
  const { data, problem } = useApi<Detail>(`${base}/task?id=${encodeURIComponent(row.id)}`, JSON.stringify(row));
  const [retry, repair] = [history.retries.get(row.id), history.attempts.get(row.id)?.at(-1)?.repair];
  const [attempts, writing] = [history.attempts.get(row.id) ?? [], history.writing.get(row.id)];
  return (
    <section class="pane" aria-label="The chosen task">
      <div class="title">
        <h2>{row.level ? row.id : "Goal"}</h2>
        <Badge status={row.status} />
      </div>
      {send && ["passed", "failed"].includes(row.status) && <Redo node={row.id} send={send} />}
      <Trouble problem={problem} />
      {retry && (
        <p class="notice" role="status">
          <Retrying retry={retry} />
        </p>
      )}
      {data && <Contract task={data.task} />}
      {clauses.length > 0 && (
        <dl id="contract" aria-label="The goal's contract">
          {clauses.map(([heading, text]) => (
            <>
              <dt>{heading}</dt>
              <dd>
                <span>
                  <Marked text={text} />
                </span>
              </dd>
            </>
          ))}
        </dl>
      )}
      {data?.answers.map(([question, answer]) => (
        <p key={question} class="prose">
          <b>{question}</b> {answer}
        </p>
      ))}
      {row.status === "failed" && <p class="notice bad">{inPageWords(data?.summary ?? "")}</p>}
      {data?.doubts.map((doubt) => (
        <p key={doubt} class="notice">
          <b>Doubt:</b> {doubt}
        </p>
      ))}
      {writing && (
        <pre class="message reply" data-role="writing">
          {writing}
        </pre>
      )}
      {data?.diff && <Diff patch={data.diff} />}
      {repair && <RepairView repair={repair} />}
      {attempts.length > 0 && <h3>Attempts</h3>}
      <div class="attempts">
        {attempts.toReversed().map((attempt, at) => (
          <AttemptFold key={`${attempt.number} ${attempt.start}`} base={base} attempt={attempt} isLatest={at === 0} />
        ))}
      </div>
      {!!data?.results.length && <h3>Latest checks</h3>}
      {data?.results.map((result) => (
        <Check key={result.command} result={result} />
      ))}
    </section>
  );
}

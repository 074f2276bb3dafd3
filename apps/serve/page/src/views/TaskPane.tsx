import { inPageWords } from "../format";
import type { History } from "../history";
import { useAction, useApi, useDraft } from "../hooks";
import type { Command, Detail, Row, Task } from "../types";
import { Attempts } from "./Attempts";
import { Diff } from "./Diff";
import { Badge, Check, CommandRun, Marked, Reading, Retrying, Trouble } from "./parts";
import { RepairView } from "./Repair";

const LISTS = {
  constraints: "Constraints",
  inputs: "Reads",
  outputs: "Writes",
  checks: "Checks",
  tests: "Tests",
  depends_on: "After",
};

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

/** An open task can be given a hint, skipped or stopped, and any other can be done again. */
function Steering({ base, row: { id: node, status }, send }: { base: string; row: Row; send: Send }) {
  const { act, isBusy, problem } = useAction();
  const [text, setText] = useDraft(`${base} hint ${node}`);
  const isOpen = status === "pending" || status === "running";
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    act(() => send(text.trim() ? { command: "hint", node, text } : { command: "redo", node }).then(() => setText("")));
  };
  const button = (command: "skip" | "stop", label: string) => (
    <button type="button" id={`${command}-task`} disabled={isBusy} onClick={() => act(() => send({ command, node }))}>
      {label}
    </button>
  );
  return (
    <>
      <form class="inline" onSubmit={submit}>
        <input
          name="hint"
          aria-label="A hint"
          placeholder="A hint for the model, if you have one"
          value={text}
          onInput={(event) => setText(event.currentTarget.value)}
        />
        <button type="submit" id={isOpen ? "hint" : "redo"} disabled={isBusy || (isOpen && !text.trim())}>
          {isOpen ? "Give the hint" : "Redo"}
        </button>
        {(isOpen || status === "failed") && button("skip", "Skip")}
        {status === "running" && button("stop", "Stop")}
      </form>
      <Trouble problem={problem} />
    </>
  );
}

type Props = { base: string; row: Row; history: History; clauses: [string, string][]; version: string; send?: Send };

export function TaskPane({ base, row, history, clauses, version, send }: Props) {
  const { data, problem } = useApi<Detail>(
    `${base}/task?id=${encodeURIComponent(row.id)}`,
    JSON.stringify(row) + version,
  );
  const [retry, repair] = [history.retries.get(row.id), history.attempts.get(row.id)?.at(-1)?.repair];
  const [attempts, writing] = [history.attempts.get(row.id) ?? [], history.writing.get(row.id)];
  const [run, share] = [history.running.get(row.id), history.reading.get(row.id)];
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="pane" aria-label="The chosen task" tabIndex={0}>
      <div class="title">
        <h2>{row.level ? row.id : "Goal"}</h2>
        <Badge status={row.status} />
      </div>
      {send && <Steering base={base} row={row} send={send} />}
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
      {share !== undefined && <Reading share={share} />}
      {run && <CommandRun run={run} />}
      {data && <Diff files={data.files} />}
      {repair && <RepairView repair={repair} />}
      {attempts.length > 0 && <h3>Attempts</h3>}
      <Attempts base={base} history={history} attempts={attempts} shown={attempts.at(-1)} />
      {!!data?.results.length && <h3>Latest checks</h3>}
      {data?.results.map((result) => (
        <Check key={result.command} result={result} />
      ))}
    </section>
  );
}

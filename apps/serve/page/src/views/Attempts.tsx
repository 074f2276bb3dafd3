import { describe, inPageWords, seconds } from "../format";
import type { Attempt, History } from "../history";
import { useApi } from "../hooks";
import type { Transcript } from "../types";
import { Check, CommandRun, Fold, Mark, Marked, Trouble } from "./parts";
import { RepairView } from "./Repair";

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

/** `shown` is an attempt whose repair is on the page already. */
type Props = { base: string; history: History; attempt: Attempt; shown?: Attempt };

function AttemptFold({ base, history, attempt, shown }: Props) {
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
      {attempt.repair && attempt !== shown && <RepairView repair={attempt.repair} />}
      {attempt.steps.length === 0 && !attempt.repair && attempt.status !== "running" && (
        <p class="faint">It tried a draft from an earlier call.</p>
      )}
      {attempt.steps.map((step) => {
        const run = history.runs.get(step.seq);
        if (run) return <CommandRun key={step.seq} run={run} />;
        return step.event === "model_called" ? (
          <Fold key={step.seq} summary={`Sent and received: ${describe(step)}`}>
            <Exchange path={`${base}/transcripts/${step.transcript}`} />
          </Fold>
        ) : (
          <p key={step.seq} class="mono">
            {describe(step)}
          </p>
        );
      })}
      {attempt.results.map((result) => (
        <Check key={result.command} result={result} />
      ))}
    </Fold>
  );
}

/** The latest first. */
export function Attempts({ base, history, attempts, shown }: Omit<Props, "attempt"> & { attempts: Attempt[] }) {
  return (
    <div class="attempts">
      {attempts.toReversed().map((attempt) => (
        <AttemptFold
          key={`${attempt.number} ${attempt.start}`}
          base={base}
          history={history}
          attempt={attempt}
          shown={shown}
        />
      ))}
    </div>
  );
}

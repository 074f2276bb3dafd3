import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { ending, inPageWords } from "../format";
import type { Retry, Run } from "../history";
import { useTicks } from "../hooks";
import type { CheckResult, Problem } from "../types";

const OPEN_LINES = 6;
const MAX_TESTS = 200;

export const Badge = ({ status }: { status: string }) => <span class={`badge ${status}`}>{status}</span>;
export const Mark = ({ status }: { status: string }) => (
  <span class={`mark ${status}`} role="img" aria-label={status} />
);

/** Words in which backticks mark code. */
export const Marked = ({ text }: { text: string }) => (
  <>{text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <code>{part}</code> : part))}</>
);

export function Trouble({ problem }: { problem?: Problem | null }) {
  return problem ? (
    <p class="notice bad" role="alert">
      <b class="sentence">{inPageWords(problem.cause)}.</b> <span class="sentence">{inPageWords(problem.mend)}</span>
    </p>
  ) : null;
}

/** Counts down to the next try. */
export function Retrying({ retry: { cause, due } }: { retry: Retry }) {
  useTicks(1000);
  const left = Math.ceil((due - Date.now()) / 1000);
  return (
    <span class="retrying">
      {left > 0 ? `Next try in ${left} s` : "Trying again"}: {inPageWords(cause)}
    </span>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }) => <p class="empty">{children}</p>;

/** What is inside is drawn, and fetched, only once it is open. */
export function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && children}
    </details>
  );
}

/** Of a long output, only the end is unfolded. */
export function CommandRun({ run: { command, output, exit_code } }: { run: Run }) {
  const lines = output.trimEnd().split(/\r?\n|\r/);
  const folded = lines.length > 2 * OPEN_LINES ? lines.splice(0, lines.length - OPEN_LINES) : [];
  const status = exit_code === undefined ? "running" : exit_code === 0 ? "passed" : "failed";
  return (
    <div class="command">
      <p>
        <code>$ {command}</code>{" "}
        <span class={`badge ${status}`}>{exit_code === undefined ? status : ending(exit_code)}</span>
      </p>
      {folded.length > 0 && (
        <Fold summary={`${folded.length} earlier lines`}>
          <pre>{folded.join("\n")}</pre>
        </Fold>
      )}
      {output.trim() && <pre>{lines.join("\n")}</pre>}
    </div>
  );
}

export const Reading = ({ share }: { share: number }) => (
  <span class="reading faint">
    {share ? `The model has read ${Math.floor(100 * share)}% of its prompt` : "The model is reading its prompt"}{" "}
    <progress value={share} aria-label="Prompt read" />
  </span>
);

export function Check({ result }: { result: CheckResult }) {
  const tests = Object.entries(result.tests ?? {}).sort(([, one], [, other]) => one.localeCompare(other));
  return (
    <div class="check">
      <p>
        <Mark status={result.passed ? "passed" : "failed"} /> <code>{result.command}</code>
      </p>
      <ul class="tests">
        {tests.slice(0, MAX_TESTS).map(([name, status]) => (
          <li key={name}>
            <Mark status={status} /> {name}
          </li>
        ))}
        {tests.length > MAX_TESTS && <li>and {tests.length - MAX_TESTS} more</li>}
      </ul>
      {result.causes && <pre class="causes">{result.causes.join("\n")}</pre>}
      {result.log && (
        <details>
          <summary>Output</summary>
          <pre>{result.log}</pre>
        </details>
      )}
    </div>
  );
}

import type { ComponentChildren } from "preact";
import { inPageWords } from "../format";
import type { Retry } from "../history";
import { useTicks } from "../hooks";
import type { CheckResult, Problem } from "../types";

const MAX_DIFF_LINES = 5000;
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

function kindOf(line: string): string {
  if (line.startsWith("diff --git")) return "file";
  if (/^(\+\+\+ |--- |new file|deleted file)/.test(line)) return "header";
  return { "+": "added", "-": "removed", "@": "hunk" }[line[0] ?? ""] ?? "";
}

export function Diff({ patch }: { patch: string }) {
  const lines = patch.trimEnd().split("\n");
  return (
    <pre class="patch">
      {lines.slice(0, MAX_DIFF_LINES).map((line) => (
        <span class={kindOf(line)}>
          {kindOf(line) === "file" ? line.slice(line.lastIndexOf(" b/") + 3) : line || " "}
        </span>
      ))}
      {lines.length > MAX_DIFF_LINES && (
        <span class="hunk">{lines.length - MAX_DIFF_LINES} more lines are not shown.</span>
      )}
    </pre>
  );
}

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

import type { Event, Tally } from "./types";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const short = (count: number) => compact.format(count);
export const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const spent = ({ tokens, cost_usd }: Tally) =>
  `${short(tokens.input + tokens.output)} tokens${cost_usd === null ? "" : ` · $${cost_usd.toFixed(4)}`}`;

export const ending = (code: number | null) => (code === null ? "stopped" : `exit code ${code}`);

export function clock(millis: number): string {
  const seconds = Math.floor(millis / 1000);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

export const seconds = (millis: number) => (millis < 60_000 ? `${(millis / 1000).toFixed(1)} s` : clock(millis));

/** The engine names flags, which the page has as fields or not at all. */
const FLAG_WORDS: [RegExp, string][] = [
  [/ \(--[a-z-]+\)/g, ""],
  [/ (or OPENAI_API_KEY|and --extra)|, or `divvy config`/g, ""],
  [/^(?=https?:)/, "the server at "],
  [/--model\b/g, "the field Model"],
  [/--base-url\b/g, "the field Server"],
  [/--api-key\b/g, "the field Key"],
];

export const inPageWords = (text: string) => FLAG_WORDS.reduce((words, [flag, own]) => words.replace(flag, own), text);

export function describe(event: Event): string {
  switch (event.event) {
    case "baseline":
      return `${event.result.command} ${event.result.passed ? "passes" : "fails"}`;
    case "attempt_started":
      return `attempt ${event.attempt}, ${event.model}`;
    case "model_called":
      return `${event.tokens.input} tokens in, ${event.tokens.output} out, ${seconds(event.millis)}`;
    case "retrying":
      return event.cause;
    case "tool_called":
      return `${event.tool} ${event.subject}${event.error ? `: ${event.error}` : ""}`;
    case "drafted":
      return `${event.target}, ${event.question}`;
    case "suspected":
      return event.lines.map(({ path, line }) => `${path}:${line}`).join(", ");
    case "tried":
      return `${event.candidate.code}: ${event.outcome}`;
    case "chose":
      return `${event.candidate.code}: ${event.reason}`;
    case "reproduced":
      return event.tests.join(", ");
    case "checked":
      return event.results.map((result) => `${result.command} ${result.passed ? "passes" : "fails"}`).join("; ");
    case "attempt_failed":
      return event.failure.summary;
    case "node_passed":
      return event.summary;
    case "command_started":
      return event.command;
    case "command_ended":
      return ending(event.exit_code);
    case "node_failed":
    case "redo_dropped":
      return event.reason;
    case "warning":
    case "doubted":
    case "tests_changed":
    case "refused":
    case "objected":
    case "said":
    case "hinted":
      return event.text;
    case "started":
    case "dispatched":
      return event.goal;
    case "planned":
      return event.tasks.map((task) => task.id).join(", ");
    case "requested":
      return event.topic;
    case "answered":
      return event.approved ? "yes" : "no, or in words";
    case "result":
      return `${event.status} ${event.reason}`;
    default:
      return "";
  }
}

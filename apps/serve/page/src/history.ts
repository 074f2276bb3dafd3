import { describe } from "./format";
import { Progress } from "./progress";
import type { Candidate, CheckResult, Event, Suspect } from "./types";

export type Attempt = {
  node: string;
  number: number;
  how: string;
  start: number;
  end: number;
  status: "running" | "passed" | "failed" | "stopped" | "undone";
  summary: string;
  steps: Event[];
  results: CheckResult[];
  repair?: Repair;
};

export type Repair = {
  suspects: Suspect[];
  tried: { candidate: Candidate; outcome: string }[];
  chosen?: { candidate: Candidate; reason: string };
};

/** A call that has failed, and is tried again at `due`. */
export type Retry = { cause: string; due: number };

/** A model's command. It has no `exit_code` while it runs, and null if it was stopped. */
export type Run = { command: string; output: string; exit_code?: number | null };

export type Entry = { seq: number } & (
  | { kind: "call" | "thought" | "words"; text: string }
  | { kind: "run"; run: Run }
);

/** What has happened in one turn of a chat. */
export type TurnLog = { seq: number; entries: Entry[]; attempts: Attempt[] };

/** Of a running command's output, the end is kept. */
const LIVE_OUTPUT = 20_000;

/** All that the page draws from a session's events. What stands is the server's to say. */
export class History {
  events: Event[] = [];
  /** By node, in the present tree. */
  attempts = new Map<string, Attempt[]>();
  /** The same for all trees of a chat, by a name that tells them apart. */
  lanes = new Map<string, Attempt[]>();
  turns: TurnLog[] = [];
  /** By node: the reply that is arriving. */
  writing = new Map<string, string>();
  /** By node: the share of its prompt that the server has read. */
  reading = new Map<string, number>();
  /** By node. */
  retries = new Map<string, Retry>();
  /** By the number of the event that started it. */
  runs = new Map<number, Run>();
  /** By node. */
  running = new Map<string, Run>();
  progress = new Progress();
  private hasRun = new Set<string>();
  private open = new Map<string, Attempt>();
  private lastCall = new Map<string, number>();

  add(event: Event) {
    // These and stored events travel apart, so some can come after their call has ended.
    const isLate = event.seq < (this.lastCall.get(event.node ?? "") ?? 0);
    switch (event.event) {
      case "text":
        this.retries.delete(event.node);
        this.reading.delete(event.node);
        return void (isLate || this.writing.set(event.node, (this.writing.get(event.node) ?? "") + event.text));
      case "reading":
        return void (isLate || this.reading.set(event.node, event.done / Math.max(event.total, 1)));
      case "printed": {
        const run = isLate ? undefined : this.running.get(event.node);
        return void Object.assign(run ?? {}, { output: (run?.output + event.text).slice(-LIVE_OUTPUT) });
      }
      case "spoke":
        return this.hear(event.seq, event.thinking ? "thought" : "words", event.text);
      default:
        return this.keep(event);
    }
  }

  private hear(seq: number, kind: "thought" | "words", text: string) {
    const entries = this.turns.findLast((turn) => turn.seq <= seq)?.entries ?? [];
    const at = entries.findLastIndex((entry) => entry.seq <= seq);
    const latest = entries[at];
    if (latest?.kind === kind && latest.seq === seq) latest.text += text;
    else entries.splice(at + 1, 0, { seq, kind, text });
  }

  private keep(event: Event) {
    this.events.push(event);
    const [node, turn] = [event.node ?? "", this.turns.at(-1)];
    const attempt = this.open.get(node);
    this.retries.delete(node);
    this.reading.delete(node);
    switch (event.event) {
      case "retrying":
        this.writing.delete(node);
        return void this.retries.set(node, { cause: event.cause, due: event.time + event.wait_ms });
      case "applied":
        return void (turn && this.turns.push({ seq: event.seq, entries: [], attempts: [] }));
      case "said":
        this.turns.push({ seq: event.seq, entries: [], attempts: [] });
        return this.attempts.clear();
      case "dispatched":
        this.progress.begin();
        return this.attempts.clear();
      case "undone":
        return void (event.skipped || this.undo(this.turns[event.turn]?.attempts ?? []));
      case "reverted":
        return void (event.restored.length && this.undo([...this.lanes.values()].flat()));
      case "command_started": {
        const run = { command: event.command, output: "" };
        this.runs.set(event.seq, run);
        this.running.set(node, run);
        turn?.entries.push({ seq: event.seq, kind: "run", run });
        return void attempt?.steps.push(event);
      }
      case "command_ended":
        Object.assign(this.running.get(node) ?? {}, { output: event.output, exit_code: event.exit_code });
        this.lastCall.set(node, event.seq);
        this.hasRun.add(node);
        return void this.running.delete(node);
      case "suspected":
        return void Object.assign(attempt ?? {}, { repair: { suspects: event.lines, tried: [] } });
      case "tried":
        return void attempt?.repair?.tried.push(event);
      case "chose":
        return void Object.assign(attempt?.repair ?? {}, { chosen: event });
      case "baseline":
        return this.progress.measure(event.result);
      case "attempt_started":
        return this.begin(event);
      case "model_called":
        this.progress.tokens += event.tokens.input + event.tokens.output;
        this.lastCall.set(event.node, event.seq);
        this.writing.delete(event.node);
        return void attempt?.steps.push(event);
      case "tool_called":
        // A command that has run is shown with its output.
        if (this.hasRun.delete(node) && !event.error) return;
        turn?.entries.push({ seq: event.seq, kind: "call", text: describe(event) });
        return void attempt?.steps.push(event);
      case "objected":
        return void attempt?.steps.push(event);
      case "drafted":
        return void Object.assign(attempt ?? {}, { how: `${event.question} draft` });
      case "checked":
        return void Object.assign(attempt ?? {}, { results: event.results });
      case "attempt_failed":
        return this.end(attempt, event.time, "failed", event.failure.summary);
      case "node_passed":
        this.progress.count(attempt?.results ?? []);
        return this.end(attempt, event.time, "passed", event.summary);
      case "result":
      case "resumed":
        this.writing.clear();
        this.retries.clear();
        this.reading.clear();
        for (const node of this.running.keys()) this.cutOff(node);
        for (const cut of this.open.values()) this.end(cut, this.events.at(-2)?.time ?? event.time, "stopped", "");
    }
  }

  private begin({ node, attempt: number, method: how, time }: Event & { event: "attempt_started" }) {
    const attempt: Attempt = {
      node,
      number,
      how,
      start: time,
      end: time,
      status: "running",
      summary: "",
      steps: [],
      results: [],
    };
    this.open.set(node, attempt);
    this.turns.at(-1)?.attempts.push(attempt);
    const lane = this.turns.length ? `turn ${this.turns.length}: ${node}` : node;
    this.attempts.set(node, [...(this.attempts.get(node) ?? []), attempt]);
    this.lanes.set(lane, [...(this.lanes.get(lane) ?? []), attempt]);
  }

  private end(attempt: Attempt | undefined, end: number, status: Attempt["status"], summary: string) {
    Object.assign(attempt ?? {}, { end, status, summary });
    this.open.delete(attempt?.node ?? "");
    this.cutOff(attempt?.node ?? "");
  }

  private cutOff(node: string) {
    Object.assign(this.running.get(node) ?? {}, { exit_code: null });
    this.running.delete(node);
  }

  private undo(attempts: Attempt[]) {
    for (const attempt of attempts) if (attempt.status === "passed") attempt.status = "undone";
    this.progress.undo();
  }
}

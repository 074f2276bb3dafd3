import type { Candidate, CheckResult, Event, Suspect } from "./types";

export type Attempt = {
  node: string;
  number: number;
  how: string;
  start: number;
  end: number;
  status: "running" | "passed" | "failed" | "stopped";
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

export type Point = { tokens: number; passing: number };

/** All that the page draws from a session's events. The tree itself is the server's. */
export class History {
  events: Event[] = [];
  attempts = new Map<string, Attempt[]>();
  /** By node: the reply that is arriving. */
  writing = new Map<string, string>();
  /** By node. */
  retries = new Map<string, Retry>();
  /** What the latest turn of a chat has called. */
  calls: Event[] = [];
  progress: Point[] = [];
  tokens = 0;
  /** By check and name: whether each test passes in the work that has merged. */
  tests = new Map<string, boolean>();
  private passing = 0;
  private open = new Map<string, Attempt>();
  private lastCall = new Map<string, number>();

  add(event: Event) {
    if (event.event === "text") {
      this.retries.delete(event.node);
      // Text and stored events travel apart, so some can come after its call has ended.
      if (event.seq >= (this.lastCall.get(event.node) ?? 0)) {
        this.writing.set(event.node, (this.writing.get(event.node) ?? "") + event.text);
      }
      return;
    }
    this.events.push(event);
    const attempt = this.open.get(event.node ?? "");
    this.retries.delete(event.node ?? "");
    switch (event.event) {
      case "retrying":
        this.writing.delete(event.node);
        return void this.retries.set(event.node, { cause: event.cause, due: event.time + event.wait_ms });
      case "said":
        this.calls = [];
        return;
      case "suspected":
        return void Object.assign(attempt ?? {}, { repair: { suspects: event.lines, tried: [] } });
      case "tried":
        return void attempt?.repair?.tried.push(event);
      case "chose":
        return void Object.assign(attempt?.repair ?? {}, { chosen: event });
      case "baseline":
        return this.count([event.result]);
      case "attempt_started":
        return this.begin(event);
      case "model_called":
        this.tokens += event.tokens.input + event.tokens.output;
        this.lastCall.set(event.node, event.seq);
        this.writing.delete(event.node);
        return void attempt?.steps.push(event);
      case "tool_called":
        this.calls.push(event);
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
        this.count(attempt?.results ?? []);
        return this.end(attempt, event.time, "passed", event.summary);
      case "result":
      case "resumed":
        this.writing.clear();
        this.retries.clear();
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
    this.attempts.set(node, [...(this.attempts.get(node) ?? []), attempt]);
  }

  private end(attempt: Attempt | undefined, end: number, status: Attempt["status"], summary: string) {
    Object.assign(attempt ?? {}, { end, status, summary });
    this.open.delete(attempt?.node ?? "");
  }

  private count(results: CheckResult[]) {
    for (const { command, passed, tests } of results) {
      for (const [name, status] of Object.entries(tests ?? { "": passed ? "passed" : "failed" })) {
        const key = `${command}\n${name}`;
        const passes = status === "passed" || this.tests.get(key) === true;
        this.passing += Number(passes) - Number(this.tests.get(key) ?? false);
        this.tests.set(key, passes);
      }
    }
    if (results.length) this.progress.push({ tokens: this.tokens, passing: this.passing });
  }
}

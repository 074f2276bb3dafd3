// The API's JSON, as far as the page reads it.

export type Problem = { cause: string; mend: string };
export type Tokens = { input: number; output: number };
export type Tally = { calls: number; tokens: Tokens; cost_usd: number | null };
export type TestStatus = "passed" | "failed" | "skipped";
export type Topic =
  "command" | "plug_in" | "write" | "plan" | "question" | "diff" | "stall" | "test_edits" | "host" | "split";
export type ChatMode = "foreman" | "direct";
export type Answer = "yes" | "always" | "no" | { words: string };

export type Command =
  | { command: "pause" | "interrupt" }
  | { command: "answer"; request: number; answer: Answer }
  | { command: "add"; text: string }
  | { command: "redo" | "skip" | "stop"; node: string }
  | { command: "hint"; node: string; text: string };

export type Settings = {
  workdir: string;
  base_url: string | null;
  model: string | null;
  checks: string[];
  approve: string;
  notes: string[];
  has_key: boolean;
};

export type Summary = {
  session: string;
  status: string;
  verdict: string;
  here: boolean;
  goal: string;
  started: number;
  chat: ChatMode | null;
  usage: { total: Tally };
};

export type Row = {
  id: string;
  level: number;
  label: string;
  status: "pending" | "running" | "passed" | "failed" | "skipped" | "undone";
  depends_on: string[];
  is_leaf: boolean;
  attempts: number;
  usage: Tally;
  doubts: number;
  tests: { passed: number; failed: number };
};

export type Hunk = { place: string; lines: { kind: "added" | "removed" | "kept" | "note"; text: string }[] };
export type FileDiff = { path: string; notes: string[]; hunks: Hunk[]; standing?: "undone" | "outdated" | null };
export type Work = { task: string; status: string; verdict: string; changed: string[] };
export type Request = { request: number; node: string; topic: Topic; subject: string; files: FileDiff[] };
export type Outcome = {
  status: string;
  evidence: string;
  reason: string;
  answer?: string;
  changed: string[];
  doubts: string[];
};

export type Turn = {
  request: string;
  files: string[];
  answer: string;
  work: Work[];
  changed: string[];
  is_undone: boolean;
  skipped: string[];
  version: string | null;
};

export type Kept = { attempt: number; task: string; paths: string[] };

export type Server = {
  base_url: string | null;
  model: string | null;
  budget_tokens?: number | null;
  max_cost?: number | null;
};

export type Session = Summary & {
  seq: number;
  error: Problem | null;
  outcome: Outcome | null;
  clauses: [string, string][];
  warnings: string[];
  requests: Request[];
  tasks: Row[];
  turns: Turn[];
  kept: Kept[];
  best_kept: number | null;
  settings: Server;
  this_run: Tally;
  outdated: string[];
  earlier_run: Work | null;
};

export type CheckResult = {
  command: string;
  passed: boolean;
  tests?: Record<string, TestStatus>;
  causes?: string[];
  log?: string;
};

export type Task = {
  instructions: string;
  interface?: string;
} & Partial<Record<"constraints" | "inputs" | "outputs" | "checks" | "tests" | "depends_on", string[]>>;

export type Detail = {
  task: Task;
  summary: string;
  doubts: string[];
  answers: [string, string][];
  results: CheckResult[];
  files: FileDiff[];
};

export type Transcript = {
  request: { messages: { role: string; content: string }[] };
  replies: { text: string; reasoning: string; tool_calls: { name: string; arguments: string }[] }[];
};

type CodeLine = { path: string; line: number; code: string };
export type Suspect = CodeLine & { score: number };
export type Candidate = CodeLine & { replaced: string; origin: string };

export type Event = { seq: number; time: number; node?: string } & (
  | { event: "baseline"; result: CheckResult }
  | { event: "attempt_started"; node: string; attempt: number; method: string; model: string }
  | { event: "text"; node: string; text: string; thinking: boolean }
  | { event: "spoke"; text: string; thinking: boolean }
  | { event: "reading"; node: string; done: number; total: number }
  | { event: "command_started"; node: string; command: string }
  | { event: "printed"; node: string; text: string }
  | { event: "command_ended"; node: string; exit_code: number | null; output: string }
  | { event: "undone"; turn: number; skipped?: string[] }
  | { event: "reverted"; restored: string[] }
  | { event: "retrying"; node: string; cause: string; wait_ms: number }
  | { event: "model_called"; node: string; tokens: Tokens; millis: number; transcript: string }
  | { event: "tool_called"; node: string; tool: string; subject: string; error: string | null }
  | { event: "drafted"; node: string; target: string; question: string }
  | { event: "suspected"; node: string; lines: Suspect[] }
  | { event: "tried"; node: string; candidate: Candidate; outcome: string }
  | { event: "chose"; node: string; candidate: Candidate; reason: string }
  | { event: "reproduced"; node: string; tests: string[] }
  | { event: "objected"; node: string; text: string }
  | { event: "checked"; node: string; results: CheckResult[] }
  | { event: "attempt_failed"; node: string; failure: { summary: string } }
  | { event: "node_passed"; node: string; summary: string }
  | { event: "node_failed" | "redo_dropped"; node: string; reason: string }
  | { event: "warning" | "refused" | "doubted" | "tests_changed" | "said" | "hinted"; text: string }
  | { event: "started" | "dispatched"; goal: string }
  | { event: "planned"; tasks: { id: string }[] }
  | { event: "requested"; topic: Topic }
  | { event: "answered"; approved: boolean }
  | { event: "result"; status: string; reason: string }
  | { event: "resumed" | "applied" }
);

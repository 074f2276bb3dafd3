import type { CheckResult } from "./types";

export type Point = { tokens: number; passing: number };

/** Runners differ in what they put before a test's own name. */
const bare = (name: string) => name.replace(/^[^[]*[:./]/, "");

/** How many tests pass in the work that stands, against the tokens spent. */
export class Progress {
  points: Point[] = [];
  tokens = 0;
  /** A test that several checks run is here once. */
  tests = new Map<string, boolean>();
  private passing = 0;
  private baseline: CheckResult[] = [];

  /** For a chat's next task, whose checks are run anew. */
  begin() {
    this.baseline = [];
    this.undo();
  }

  measure(result: CheckResult) {
    this.baseline.push(result);
    this.count([result]);
  }

  undo() {
    this.tests.clear();
    this.passing = 0;
    this.count(this.baseline);
  }

  count(results: CheckResult[]) {
    for (const { command, passed, tests } of results) {
      const namesakes = new Map<string, number>();
      for (const [name, status] of Object.entries(tests ?? { [`[${command}`]: passed ? "passed" : "failed" })) {
        namesakes.set(bare(name), (namesakes.get(bare(name)) ?? 0) + 1);
        const key = `${bare(name)} ${namesakes.get(bare(name))}`;
        const passes = status === "passed" || this.tests.get(key) === true;
        this.passing += Number(passes) - Number(this.tests.get(key) ?? false);
        this.tests.set(key, passes);
      }
    }
    if (results.length) this.points.push({ tokens: this.tokens, passing: this.passing });
  }
}

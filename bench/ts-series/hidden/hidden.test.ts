import assert from "node:assert/strict";
import test from "node:test";
import { clamp, range, runningTotals, sorted } from "./series.ts";

test("hidden", () => {
  assert.deepEqual([clamp(-3, 0, 9), clamp(4, 0, 9)], [0, 4]);
  assert.deepEqual([range(3, 3), range(4, 1), range(-1, 1)], [[], [], [-1, 0]]);
  const given = [10, 9, 100];
  assert.deepEqual([sorted(given), given], [[9, 10, 100], [10, 9, 100]]);
  assert.deepEqual(runningTotals([]), []);
});

import assert from "node:assert/strict";
import test from "node:test";
import { clamp, range, runningTotals, sorted } from "./series.ts";

test("clamps", () => {
  assert.deepEqual(clamp(12, 0, 9), 9);
});

test("counts", () => {
  assert.deepEqual(range(2, 5), [2, 3, 4]);
});

test("sorts", () => {
  assert.deepEqual(sorted([3, 1, 2]), [1, 2, 3]);
});

test("totals", () => {
  assert.deepEqual(runningTotals([2, 3, 4]), [2, 5, 9]);
});

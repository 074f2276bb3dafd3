import assert from "node:assert/strict";
import test from "node:test";
import { page, pageCount } from "./pages.ts";

test("first", () => {
  assert.deepEqual(page([1, 2, 3, 4], 1, 2), [1, 2]);
  assert.deepEqual(pageCount(4, 2), 2);
});

test("last", () => {
  assert.deepEqual(page([1, 2, 3], 2, 2), [3]);
});

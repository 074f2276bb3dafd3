import assert from "node:assert/strict";
import test from "node:test";
import { page, pageCount } from "./pages.ts";

test("hidden", () => {
  assert.deepEqual([pageCount(0, 5), pageCount(1, 5), pageCount(11, 5)], [0, 1, 3]);
  assert.deepEqual(page([1, 2, 3], 9, 2), [3]);
});

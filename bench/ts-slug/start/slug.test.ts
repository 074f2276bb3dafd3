import assert from "node:assert/strict";
import test from "node:test";
import { slug } from "./slug.ts";

test("words", () => {
  assert.deepEqual(slug("Ten Green Bottles"), "ten-green-bottles");
  assert.deepEqual(slug("Yes, please"), "yes-please");
});

import assert from "node:assert/strict";
import test from "node:test";
import { slug } from "./slug.ts";

test("hidden", () => {
  assert.deepEqual(slug(" -Top_10! "), "top-10");
  assert.deepEqual(slug("?!"), "");
});

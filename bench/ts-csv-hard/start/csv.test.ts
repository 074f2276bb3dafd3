import assert from "node:assert/strict";
import test from "node:test";
import { parse } from "./csv.ts";

test("plain", () => {
  assert.deepEqual(parse("a,b\nc,d\n"), [["a", "b"], ["c", "d"]]);
});

test("quoted", () => {
  assert.deepEqual(parse('"a,b",c'), [["a,b", "c"]]);
});

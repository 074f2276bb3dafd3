import assert from "node:assert/strict";
import test from "node:test";
import { parse } from "./csv.ts";

test("hidden", () => {
  assert.deepEqual([parse(""), parse("a,"), parse('""')], [[], [["a", ""]], [[""]]]);
  assert.deepEqual(parse("a\r\n\r\nb"), [["a"], [""], ["b"]]);
  assert.deepEqual(parse('"x""\r\ny",5"\n'), [['x"\r\ny', '5"']]);
  assert.throws(() => parse('"open'));
  assert.throws(() => parse('"a"b'));
});

import type { RootContent } from "hast";
import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";

/** Longer code is shown plain, since highlighting would hold the page up. */
const MAX_LENGTH = 30_000;

const highlighter = createLowlight({
  bash,
  c,
  diff,
  go,
  ini,
  java,
  json,
  python,
  ruby,
  rust,
  sql,
  typescript,
  xml,
  yaml,
});
highlighter.registerAlias({
  typescript: ["javascript", "js", "jsx", "mjs", "cjs"],
  c: ["cpp", "c++"],
  bash: ["shell"],
});

function drawn(node: RootContent): ComponentChildren {
  if (node.type !== "element") return node.type === "text" ? node.value : null;
  return <span class={[node.properties.className].flat().join(" ")}>{node.children.map(drawn)}</span>;
}

/** `language` is a name, or a file's ending. */
export function Code({ text, language = "" }: { text: string; language?: string }) {
  const parts = useMemo(() => {
    const isPlain = text.length > MAX_LENGTH || !highlighter.registered(language);
    return isPlain ? text : highlighter.highlight(language, text).children.map(drawn);
  }, [text, language]);
  return <pre>{parts}</pre>;
}

import { useApi } from "../hooks";
import type { FileDiff } from "../types";
import { Empty, Trouble } from "./parts";

const MAX_LINES = 5000;
const MARKS = { added: "+", removed: "-", kept: " ", note: "\\" };
const STANDINGS = { undone: "is back as it was", outdated: "has changed since" };

export function Diff({ files }: { files: FileDiff[] }) {
  const lines = files.flatMap(({ path, notes, hunks, standing }) => [
    { kind: "file", text: standing ? `${path} (${STANDINGS[standing]})` : path },
    ...notes.map((text) => ({ kind: "hunk", text })),
    ...hunks.flatMap(({ place, lines }) => [
      { kind: "hunk", text: `@@ ${place} @@` },
      ...lines.map(({ kind, text }) => ({ kind, text: MARKS[kind] + text })),
    ]),
  ]);
  return lines.length ? (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <pre class="patch" tabIndex={0}>
      {lines.slice(0, MAX_LINES).map(({ kind, text }) => (
        <span class={kind}>{text}</span>
      ))}
      {lines.length > MAX_LINES && <span class="hunk">{lines.length - MAX_LINES} more lines are not shown.</span>}
    </pre>
  ) : null;
}

export function FetchedDiff({ path, version, ifNone }: { path: string; version?: unknown; ifNone?: string }) {
  const { data, problem } = useApi<{ files: FileDiff[] }>(path, version);
  if (!data) return <Trouble problem={problem} />;
  return ifNone && !data.files.length ? <Empty>{ifNone}</Empty> : <Diff files={data.files} />;
}

import { useState } from "preact/hooks";
import { short } from "../format";
import { useApi, useTicks } from "../hooks";
import { Code } from "./Code";
import { Empty, Trouble } from "./parts";

/** A browser takes seconds to lay out much more. */
const SHOWN_BYTES = 200_000;
/** Anyone may change the files, and no event tells of that. */
const REFRESH_MS = 1500;

export const fileAddress = (path: string) => `/files?limit=${SHOWN_BYTES}&path=${encodeURIComponent(path)}`;

function Text({ path, version }: { path: string; version: string }) {
  const { data, problem } = useApi<{ text: string | null; left_out: number }>(fileAddress(path), version);
  if (!data || problem) return <Trouble problem={problem} />;
  return data.text ? (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="pane" aria-label={path} tabIndex={0}>
      {data.left_out > 0 && <p class="notice">Only the start is shown. {short(data.left_out)} more bytes follow.</p>}
      <Code text={data.text} language={path.split(".").at(-1)} />
    </section>
  ) : (
    <Empty>This file {data.text === null ? "is no text" : "is empty"}.</Empty>
  );
}

export function Files(props: { version: string }) {
  const version = `${props.version} ${useTicks(REFRESH_MS)}`;
  const [folder, setFolder] = useState("");
  const [file, setFile] = useState("");
  const { data, problem } = useApi<{ entries: string[] }>(fileAddress(folder), version);
  return (
    <div class="split files">
      <nav class="scroll" aria-label="Files">
        <Trouble problem={problem} />
        {folder && (
          <button type="button" class="quiet" onClick={() => setFolder(folder.replace(/[^/]+\/$/, ""))}>
            ← {folder}
          </button>
        )}
        {data?.entries.map((path) => (
          <button
            key={path}
            type="button"
            class="quiet"
            aria-current={path === file}
            onClick={() => (path.endsWith("/") ? setFolder : setFile)(path)}
          >
            {path.slice(folder.length)}
          </button>
        ))}
        {data?.entries.length === 0 && <Empty>This folder is empty.</Empty>}
      </nav>
      {file ? <Text path={file} version={version} /> : <Empty>Choose a file to read.</Empty>}
    </div>
  );
}

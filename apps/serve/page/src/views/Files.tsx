import { useState } from "preact/hooks";
import { useApi } from "../hooks";
import { Empty, Trouble } from "./parts";

export const fileAddress = (path: string) => `/files?path=${encodeURIComponent(path)}`;

function Text({ path, version }: { path: string; version: string }) {
  const { data, problem } = useApi<{ text: string | null }>(fileAddress(path), version);
  if (!data) return <Trouble problem={problem} />;
  return data.text ? (
    <pre class="pane">{data.text}</pre>
  ) : (
    <Empty>This file {data.text === null ? "is no text" : "is empty"}.</Empty>
  );
}

export function Files({ version }: { version: string }) {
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

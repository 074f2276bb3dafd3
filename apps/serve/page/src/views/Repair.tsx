import { counted } from "../format";
import type { Repair } from "../history";
import { useApi } from "../hooks";
import type { Candidate, Suspect } from "../types";
import { fileAddress } from "./Files";

const SUSPECTS = 5;
const CANDIDATES = 40;
/** Lines on each side of a suspect. */
const AROUND = 2;
const ORIGINS: Record<string, string> = {
  tweak: "no model",
  line: "a new line",
  insertion: "inserted",
  block: "new lines",
};

/** The suspects of one file, among the lines around them. Each is shown as it was, though it may be mended by now. */
function InCode({ path, suspects }: { path: string; suspects: Suspect[] }) {
  const { data } = useApi<{ text: string | null }>(fileAddress(path));
  const lines = data?.text?.split("\n") ?? [];
  const near = suspects.flatMap(({ line }) => Array.from({ length: 2 * AROUND + 1 }, (_, at) => line - AROUND + at));
  const numbers = [...new Set(near)].sort((one, other) => one - other);
  return (
    <pre class="patch suspects">
      <span class="file">{path}</span>
      {numbers.map((number, at) => {
        const [suspect, own] = [suspects.find(({ line }) => line === number), lines[number - 1]];
        const code = suspect ? (own?.match(/^\s*/)?.[0] ?? "") + suspect.code.trim() : own;
        const follows = at === 0 || numbers[at - 1] === number - 1;
        return (
          code !== undefined && (
            <span class={`${suspect ? "suspect" : ""} ${follows ? "" : "gap"}`} style={{ "--score": suspect?.score }}>
              <small>{number}</small> {code}
            </span>
          )
        );
      })}
    </pre>
  );
}

function Change({ candidate: { path, line, replaced, code } }: { candidate: Candidate }) {
  return (
    <pre class="patch">
      <span class="file">
        {path}:{line}
      </span>
      {replaced && <span class="removed">{replaced}</span>}
      <span class="added">{code}</span>
    </pre>
  );
}

export function RepairView({ repair: { suspects, tried, chosen } }: { repair: Repair }) {
  const likeliest = suspects.slice(0, SUSPECTS);
  return (
    <div class="repair">
      {chosen && (
        <div class="chosen">
          <h3>Chosen</h3>
          <Change candidate={chosen.candidate} />
          <p class="sentence">{chosen.reason}</p>
        </div>
      )}
      <h3>Suspect lines</h3>
      {[...new Set(likeliest.map(({ path }) => path))].map((path) => (
        <InCode key={path} path={path} suspects={likeliest.filter((suspect) => suspect.path === path)} />
      ))}
      <h3>
        {counted(tried.length, "candidate")} tried{tried.length > CANDIDATES && `, of which the last ${CANDIDATES}`}
      </h3>
      <ul class="candidates">
        {tried
          .slice(-CANDIDATES)
          .toReversed()
          .map(({ candidate, outcome }) => (
            <li>
              <code>{candidate.code}</code>
              <small>
                line {candidate.line} · {ORIGINS[candidate.origin] ?? candidate.origin} · {outcome}
              </small>
            </li>
          ))}
      </ul>
    </div>
  );
}

import { inPageWords } from "../format";
import { useAction, useDraft } from "../hooks";
import type { Answer, Command, Request, Session, Topic } from "../types";
import { Diff } from "./Diff";
import { Marked, Trouble } from "./parts";

type Wording = { title: string; yes?: string; no?: string; words: string; hint: string };

const LEAVE: Wording = {
  title: "wants to run this",
  yes: "Allow",
  no: "Refuse",
  words: "Refuse, and say why",
  hint: "A reason",
};
const WORDING: Partial<Record<Topic, Wording>> = {
  write: { ...LEAVE, title: "wants to make this change" },
  plan: {
    title: "Review the plan below",
    yes: "Approve",
    no: "Abort",
    words: "Plan again",
    hint: "Or say what to change",
  },
  diff: {
    title: "has passed its checks",
    yes: "Merge",
    no: "Reject",
    words: "Reject, and say why",
    hint: "A reason, for the next try",
  },
  test_edits: {
    title: "passes only with these changes to tests",
    yes: "Allow them",
    no: "Refuse",
    words: "Refuse, and say why",
    hint: "A reason",
  },
  host: { ...LEAVE, title: "wants to reach this host", yes: "Allow it" },
  stall: {
    title: "is stuck",
    yes: "Try again",
    no: "Give it up",
    words: "Try with this hint",
    hint: "A hint for the model",
  },
  split: {
    title: "is stuck, and would be cut into these tasks",
    yes: "Cut it",
    no: "Do not",
    words: "Try again with this hint",
    hint: "A hint for the model",
  },
  question: { title: "asks", words: "Answer", hint: "Your answer" },
};

type Props = { request: Request; session: Session; send: (command: Command) => Promise<unknown> };

export function RequestCard({ request: { request, node, topic, subject, files }, session, send }: Props) {
  const [words, setWords] = useDraft(`${session.session} answer ${node} ${topic}`);
  const { act, isBusy, problem } = useAction();
  const wording = WORDING[topic] ?? LEAVE;
  const isLeave = wording.yes === LEAVE.yes;
  const answer = (answer: Answer) => act(() => send({ command: "answer", request, answer }).then(() => setWords("")));
  const button = (name: "yes" | "always" | "no", label?: string) =>
    label && (
      <button type="button" name={name} class={name === "yes" ? "primary" : ""} onClick={() => answer(name)}>
        {label}
      </button>
    );
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    answer({ words });
  };
  return (
    <form class={`request ${topic}`} onSubmit={submit}>
      <h2>
        {topic !== "plan" && <code>{node.startsWith("(") ? "The model" : node}</code>} {wording.title}
      </h2>
      {topic === "plan" && (
        <ul>
          {session.warnings.map((warning) => (
            <li key={warning}>
              <Marked text={inPageWords(warning)} />
            </li>
          ))}
        </ul>
      )}
      {["question", "stall", "host", "split"].includes(topic) && <p class="prose">{subject}</p>}
      {files.length ? <Diff files={files} /> : isLeave && <pre>{subject}</pre>}
      {session.here ? (
        <fieldset class="inline" disabled={isBusy}>
          {button("yes", wording.yes)}
          {isLeave && button("always", "Always")}
          {button("no", words.trim() ? undefined : wording.no)}
          <input
            name="words"
            aria-label={wording.hint}
            placeholder={wording.hint}
            value={words}
            onInput={(event) => setWords(event.currentTarget.value)}
          />
          <button type="submit" disabled={!words.trim()}>
            {wording.words}
          </button>
        </fieldset>
      ) : (
        <p class="faint">
          {session.status === "running" ? "Answer it in the terminal." : "Resume the session to answer."}
        </p>
      )}
      <Trouble problem={problem} />
    </form>
  );
}

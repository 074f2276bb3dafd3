import { lexer, type MarkedToken, type Token } from "marked";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./Code";

/** Longer text is shown as it is. */
const MAX_LENGTH = 50_000;

const all = (tokens: Token[] = []) => tokens.map((token) => drawn(token as MarkedToken));

/** Each token becomes an element here, so no text is ever taken for HTML. An image is a link, and is not fetched. */
function drawn(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return <h2>{all(token.tokens)}</h2>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(" ")[0]} />;
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item) => <li>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return (
        <table>
          <tr>
            {token.header.map((cell) => (
              <th>{all(cell.tokens)}</th>
            ))}
          </tr>
          {token.rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td>{all(cell.tokens)}</td>
              ))}
            </tr>
          ))}
        </table>
      );
    case "link":
    case "image":
      return /^https?:\/\//i.test(token.href) ? (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {token.text ? all(token.tokens) : token.href}
        </a>
      ) : (
        token.raw
      );
    case "strong":
      // A name such as `__init__` is no emphasis.
      return token.raw.startsWith("_") ? token.raw : <b>{all(token.tokens)}</b>;
    case "em":
      return <em>{all(token.tokens)}</em>;
    case "del":
      return <del>{all(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "text":
      return token.tokens ? all(token.tokens) : token.raw;
    case "escape":
      return token.text;
    case "hr":
      return <hr />;
    case "space":
      return null;
    default:
      return token.raw;
  }
}

export function Markdown({ text }: { text: string }) {
  return <div class="markdown">{useMemo(() => (text.length > MAX_LENGTH ? text : all(lexer(text))), [text])}</div>;
}

import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const MARGIN_ROWS = 8;

type Props<T> = {
  items: T[];
  height: number;
  label: string;
  /** This one is kept in sight. The arrow keys move it. */
  chosen?: number;
  choose?: (item: T) => void;
  children: (item: T, index: number) => ComponentChildren;
};

/** A list of any length, of which only the rows in sight are drawn. */
export function Rows<T>({ items, height, label, chosen = -1, choose, children }: Props<T>) {
  const box = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  useLayoutEffect(() => {
    const element = box.current;
    if (element && chosen >= 0) {
      const lowest = (chosen + 1) * height - element.clientHeight;
      element.scrollTop = Math.min(chosen * height, Math.max(element.scrollTop, lowest));
    }
  }, [chosen, height]);
  const move = (event: KeyboardEvent) => {
    const next = items[{ ArrowUp: chosen - 1, ArrowDown: chosen + 1, Home: 0, End: items.length - 1 }[event.key] ?? -1];
    if (next !== undefined && choose) {
      event.preventDefault();
      choose(next);
    }
  };
  const pick = (event: MouseEvent) => {
    const row = (event.target as Element).closest<HTMLElement>("[data-row]");
    const item = items[Number(row?.dataset.row)];
    if (item !== undefined) choose?.(item);
  };
  const first = Math.max(0, Math.floor(top / height) - MARGIN_ROWS);
  const shown = items.slice(first, first + Math.ceil(innerHeight / height) + 2 * MARGIN_ROWS);
  return (
    <div
      class="rows"
      ref={box}
      role="listbox"
      tabIndex={0}
      aria-label={label}
      aria-activedescendant={chosen >= 0 ? `${label}-${chosen}` : undefined}
      onKeyDown={move}
      onClick={pick}
      onScroll={(event) => setTop(event.currentTarget.scrollTop)}
    >
      <div style={{ height: `${items.length * height}px`, paddingTop: `${first * height}px` }}>
        {shown.map((item, at) => (
          <div
            key={first + at}
            id={`${label}-${first + at}`}
            data-row={first + at}
            role="option"
            tabIndex={-1}
            aria-selected={first + at === chosen}
            style={{ height: `${height}px` }}
          >
            {children(item, first + at)}
          </div>
        ))}
      </div>
    </div>
  );
}

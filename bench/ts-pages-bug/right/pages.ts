/** How many pages the items fill. */
export function pageCount(items: number, perPage: number): number {
  return Math.ceil(items / perPage);
}

/** The items on a page, counted from 1. A page past the end is the last page. */
export function page<T>(items: T[], number: number, perPage: number): T[] {
  const start = (Math.min(number, pageCount(items.length, perPage)) - 1) * perPage;
  return items.slice(start, start + perPage);
}

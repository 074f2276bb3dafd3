/** Lower case, with each run of characters other than a-z and 0-9 as one hyphen, and no hyphen at either end. */
export function slug(title: string): string {
  throw new Error("not implemented");
}

/** Lower case, with each run of characters other than a-z and 0-9 as one hyphen, and no hyphen at either end. */
export function slug(title: string): string {
  return title.toLowerCase().replace(/[^a-z0-9]+/g, "-").replace(/^-|-$/g, "");
}

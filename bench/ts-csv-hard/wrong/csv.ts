/**
 * The rows of a CSV text.
 *
 * Fields are separated by commas, and rows by LF or CRLF. A line end at the end of the text starts no row, and an empty
 * line elsewhere is a row of one empty field. A field that starts with a quote runs to its closing quote and may hold
 * commas, line ends and doubled quotes; in any other field a quote is plain. It throws if a quote is not closed, or if
 * anything but a comma or a line end follows a closing quote.
 */
export function parse(text: string): string[][] {
  const field = /(?:"((?:[^"]|"")*)"|(?!")([^,\n]*?))(,|\r?\n|$)/y;
  const rows: string[][] = [];
  let row: string[] = [];
  while (field.lastIndex < text.length) {
    const found = field.exec(text);
    if (!found) throw new Error("a quote is out of place");
    row.push(found[1]?.replaceAll('""', '"') ?? found[2]);
    if (found[3] !== ",") {
      rows.push(row);
      row = [];
    }
  }
  return rows;
}

/** The value, or the nearer bound if it lies outside them. */
export function clamp(value: number, low: number, high: number): number {
  throw new Error("not implemented");
}

/** The whole numbers from start up to end, without end. */
export function range(start: number, end: number): number[] {
  throw new Error("not implemented");
}

/** The numbers from the smallest to the largest. The given array stays as it is. */
export function sorted(values: number[]): number[] {
  throw new Error("not implemented");
}

/** Each element is the sum of the values up to and including that position. */
export function runningTotals(values: number[]): number[] {
  throw new Error("not implemented");
}

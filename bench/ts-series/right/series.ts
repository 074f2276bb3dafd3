/** The value, or the nearer bound if it lies outside them. */
export function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}

/** The whole numbers from start up to end, without end. */
export function range(start: number, end: number): number[] {
  return Array.from({ length: end - start }, (_, at) => start + at);
}

/** The numbers from the smallest to the largest. The given array stays as it is. */
export function sorted(values: number[]): number[] {
  return [...values].sort((a, b) => a - b);
}

/** Each element is the sum of the values up to and including that position. */
export function runningTotals(values: number[]): number[] {
  let total = 0;
  return values.map((value) => (total += value));
}

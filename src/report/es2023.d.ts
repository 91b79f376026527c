// What browsers have, and the TypeScript that lints the page does not know yet.
interface Array<T> {
  findLastIndex(predicate: (value: T) => unknown): number;
  toReversed(): T[];
}

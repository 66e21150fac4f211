/** Runs the work of one key in the order in which it came, and different keys side by side. */
export class KeyedQueue {
  private readonly tails = new Map<string, Promise<unknown>>();

  run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.tails.get(key) ?? Promise.resolve()).then(work);
    const tail: Promise<unknown> = Promise.allSettled([result]).then(
      () => this.tails.get(key) === tail && this.tails.delete(key),
    );
    this.tails.set(key, tail);
    return result;
  }

  async settled(): Promise<void> {
    await Promise.all(this.tails.values());
  }
}

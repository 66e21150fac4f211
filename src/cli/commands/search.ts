export async function search(
  _words: string[],
  _options: { space: string; json?: boolean; limit: string },
): Promise<void> {}

/** A fault that whoever caused it can fix. Its message is shown as it is, with no stack. */
export class UserError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** Gives nothing if the work fails with one of these codes. */
export function ignoringCodes<Result>(codes: string[], work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

/** Gives nothing if the work fails with a UserError. */
export function unlessRefused<Result>(
  work: () => Result,
  onRefused?: (reason: string) => void,
): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    onRefused?.(error.message);
    return undefined;
  }
}

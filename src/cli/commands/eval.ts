export async function evaluate(_options: {
  json?: boolean;
  cases?: string;
  add?: string;
  space?: string;
}): Promise<void> {}

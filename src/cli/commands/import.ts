export async function importInto(_path: string, _options: { space: string }): Promise<void> {}

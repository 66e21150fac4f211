export async function list(_options: { space?: string; json?: boolean }): Promise<void> {}
export async function check(_path: string | undefined, _options: { space?: string }): Promise<void> {}
export async function add(_source: string, _options: { space?: string; force?: boolean }): Promise<void> {}
export async function remove(_name: string, _options: { space?: string }): Promise<void> {}
export async function exportZip(
  _name: string,
  _file: string | undefined,
  _options: { space?: string },
): Promise<void> {}

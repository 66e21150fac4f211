import { isUtf8 } from "node:buffer";

/** A file's content at one moment. `undefined` stands for a file that does not exist. */
export interface FileVersion {
  bytes: Buffer;
  executable: boolean;
}

export interface FileChange {
  path: string;
  before: FileVersion | undefined;
  after: FileVersion | undefined;
}

export function textFile(text: string, executable = false): FileVersion {
  return { bytes: Buffer.from(text), executable };
}

export function isSame(a: FileVersion | undefined, b: FileVersion | undefined): boolean {
  return a && b ? a.executable === b.executable && a.bytes.equals(b.bytes) : a === b;
}

export function isBinary(file: FileVersion | undefined): boolean {
  return file !== undefined && (file.bytes.includes(0) || !isUtf8(file.bytes));
}

/** A file may be taking the place of a folder, or a folder that of a file. */
export function removalsFirst(files: FileChange[]): FileChange[] {
  return files.toSorted((a, b) => Number(Boolean(a.after)) - Number(Boolean(b.after)));
}

export function inverse({ path, before, after }: FileChange): FileChange {
  return { path, before: after, after: before };
}

import { constants } from "node:fs";
import { promisify } from "node:util";
import { crc32, deflateRaw } from "node:zlib";
import { Zip, type ZipInputFile } from "fflate";
import type { FileVersion } from "../workspace/file.ts";

const DEFLATED = 8;
const UNIX = 3;
/** A plain zip counts its entries, and the bytes of a name, in 16 bits. */
const MOST_ENTRIES = 65_535;
/** A little more than an entry's two headers and the zip's own end take. */
const HEADER_BYTES = 128;

interface Part {
  entries: { file: ZipInputFile; data: Buffer<ArrayBuffer> }[];
  size: number;
}

/** Fills zips of a limited size, each of which opens by itself. Compression runs off the main thread. */
export class Zips {
  private readonly parts: Part[] = [];
  private readonly partBytes: number;

  constructor(partBytes: number) {
    this.partBytes = partBytes;
  }

  get size(): number {
    return this.parts.reduce((sum, { size }) => sum + size, 0);
  }

  /** Resolves with false if the file is too large for any part, or its name too long. */
  async add(filename: string, { bytes, executable }: FileVersion): Promise<boolean> {
    const data = await promisify(deflateRaw)(bytes);
    const size = data.length + 2 * Buffer.byteLength(filename) + HEADER_BYTES;
    if (size > this.partBytes || Buffer.byteLength(filename) > MOST_ENTRIES) return false;
    let part = this.parts.find(
      (one) => one.size + size <= this.partBytes && one.entries.length < MOST_ENTRIES,
    );
    if (!part) {
      part = { entries: [], size: 0 };
      this.parts.push(part);
    }
    const attrs = ((constants.S_IFREG | (executable ? 0o755 : 0o644)) << 16) >>> 0;
    const file = { filename, size: bytes.length, crc: crc32(bytes), compression: DEFLATED, os: UNIX, attrs };
    part.entries.push({ file, data });
    part.size += size;
    return true;
  }

  get count(): number {
    return this.parts.length;
  }

  *finished(): Generator<Buffer> {
    for (const { entries } of this.parts) {
      const chunks: Uint8Array[] = [];
      const zip = new Zip((error, chunk) => {
        if (error) throw error;
        chunks.push(chunk);
      });
      for (const { file, data } of entries) {
        zip.add(file);
        file.ondata?.(null, data, true);
      }
      zip.end();
      yield Buffer.concat(chunks);
    }
  }
}

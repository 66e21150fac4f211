const tables = new Map<string, Map<string, number[]>>();

/** Each character of a legacy encoding, with its bytes. Node has decoders only. */
export function charactersOf(encoding: string) {
  return tables.getOrInsertComputed(encoding, () => {
    const decoder = new TextDecoder(encoding);
    const table = new Map<string, number[]>();
    for (let code = 0; code <= 0xffff; code = code === 0xff ? 0x8140 : code + 1) {
      const bytes = code > 0xff ? [code >> 8, code & 0xff] : [code];
      const character = decoder.decode(Uint8Array.from(bytes));
      if (character.length === 1 && character !== "\ufffd") table.getOrInsert(character, bytes);
    }
    return table;
  });
}

/** The bytes that an editor saves. */
export function encode(text: string, encoding: string) {
  if (encoding === "utf-8") return Buffer.from(text);
  if (encoding === "utf-16le") return Buffer.from(`\ufeff${text}`, "utf16le");
  if (encoding === "utf-16be") return Buffer.from(`\ufeff${text}`, "utf16le").swap16();
  const table = charactersOf(encoding);
  return Buffer.from([...text].flatMap((character) => table.get(character) ?? notIn(encoding, character)));
}

function notIn(encoding: string, character: string): never {
  throw new Error(`${encoding} has no ${character}`);
}

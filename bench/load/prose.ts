const SYLLABLES = "ka lo mi ren tu sa vel do ni por ga shi bem fo lu tra".split(" ");

/** Lines of made-up words, a few common and most rare. The same seed gives the same text. */
export function prose(characters: number, seed = 1): string {
  let state = seed;
  const random = (): number => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  const word = (): string =>
    Math.floor(65_536 ** random())
      .toString(16)
      .replace(/./g, (digit) => SYLLABLES[Number.parseInt(digit, 16)]!);
  let text = "";
  while (text.length < characters) text += `- ${Array.from({ length: 12 }, word).join(" ")}\n`;
  return text.slice(0, characters);
}

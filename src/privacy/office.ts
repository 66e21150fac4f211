import { decodeXML } from "entities/decode";

/** Tags inside which a word goes on: runs and their properties. Any other tag parts two words. */
const WITHIN_A_WORD =
  /^<\/?(?:\w+:)?(?:r|rPr|t|span|a|ins|del|delText|hyperlink|proofErr|bookmark\w+|comment(?:Range\w+|Reference)|softHyphen|lastRenderedPageBreak|soft-page-break)[\s/>]/;
/** Formatting, the program that saved the file, and cells, whose stored values may only be indexes. */
const NOBODYS_WORDS =
  /<(v|(?:\w+:)?(?:rPr|posOffset|align|Application|Template|HeadingPairs|TitlesOfParts|generator|config-item))(?:\s[^<>]*)?(?<!\/)>.{0,2000}?<\/\1>/gs;
/** Attributes that people write: authors, descriptions of pictures, links and the names of sheets. */
const WRITTEN =
  /\s(?:\w+:)?(?:author|displayName|userId|descr|title|tooltip|prompt|instr)="([^"]*)"|\s(?:Target|xlink:href)="(\w+:[^"]*)"|^<(?:\w+:)?(?:sheet|cmAuthor|author|table)\s[^>]*?\bname="([^"]*)"/g;

/** Word, Excel, PowerPoint and OpenDocument files are zips with these among their parts. */
export function isOfficePackage(paths: string[]): boolean {
  return paths.some((path) => /^(\[Content_Types\]|word\/document|META-INF\/manifest)\.xml$/.test(path));
}

/** All that people wrote in one XML part, whichever it is: a body, a header, a comment, a note or the properties. */
export function wordsInPart(xml: string): string {
  const attributes: string[] = [];
  const text = xml.replace(NOBODYS_WORDS, "").replace(/<[^<>]*>/g, (tag) => {
    if (tag.includes("=")) for (const [, ...value] of tag.matchAll(WRITTEN)) attributes.push(value.join(""));
    if (tag.includes(":noBreakHyphen")) return "-";
    return WITHIN_A_WORD.test(tag) ? "" : " ";
  });
  return decodeXML([text, ...attributes].join("\n"));
}

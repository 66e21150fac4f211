import { UserError } from "../base/errors.ts";

/** Intl knows some of these, and reads them in ways that few people mean. */
const AMBIGUOUS: Record<string, string> = {
  AST: "America/Halifax or Asia/Riyadh",
  BST: "Europe/London or Asia/Dhaka",
  CDT: "America/Chicago or America/Havana",
  CST: "America/Chicago, Asia/Shanghai or America/Havana",
  EST: "America/New_York or America/Panama",
  IST: "Asia/Kolkata, Asia/Jerusalem or Europe/Dublin",
  MST: "America/Denver or America/Phoenix",
  PST: "America/Los_Angeles or Asia/Manila",
};

/** Large cities that give their name to no zone, or whose zone Intl lists under an older name. */
const CITIES: Record<string, string[]> = {
  "America/Chicago": ["austin", "dallas", "houston"],
  "America/Los_Angeles": ["san_diego", "san_francisco", "seattle"],
  "America/New_York": ["atlanta", "boston", "miami", "new_york_city", "nyc", "philadelphia", "washington_dc"],
  "America/Sao_Paulo": ["rio_de_janeiro"],
  "America/Toronto": ["montreal", "ottawa"],
  "Africa/Johannesburg": ["cape_town"],
  "Asia/Dubai": ["abu_dhabi"],
  "Asia/Ho_Chi_Minh": ["hanoi", "ho_chi_minh", "ho_chi_minh_city"],
  "Asia/Jerusalem": ["tel_aviv"],
  "Asia/Kathmandu": ["kathmandu"],
  "Asia/Kolkata": ["bangalore", "bengaluru", "chennai", "delhi", "kolkata", "mumbai", "new_delhi"],
  "Asia/Shanghai": ["beijing", "guangzhou", "shenzhen"],
  "Asia/Tokyo": ["osaka"],
  "Asia/Yangon": ["yangon"],
  "Europe/Berlin": ["frankfurt", "hamburg", "munich"],
  "Europe/Kyiv": ["kyiv"],
  "Europe/Madrid": ["barcelona"],
  "Europe/Rome": ["milan"],
  "Europe/Zurich": ["geneva"],
};

/** An IANA zone, or a fixed offset such as `UTC+05:30`. */
export function parseZone(typed: string): string {
  const text = typed.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("−", "-").trim();
  const offset = /^(?:utc|gmt)? ?([+-]) ?(\d\d?)(?::?([0-5]\d))?$/i.exec(text);
  if (offset) {
    const [, sign, hours = "", minutes = "00"] = offset;
    if (Number(hours + minutes) > (sign === "+" ? 1400 : 1200))
      throw new UserError("An offset lies between -12:00 and +14:00.");
    return `UTC${sign}${hours.padStart(2, "0")}:${minutes}`;
  }
  if (/^(utc|gmt|z)$/i.test(text)) return "UTC";

  const name = text.toLowerCase().replace(/\s+/g, "_");
  const zones = new Set([...Object.keys(CITIES), ...Intl.supportedValuesOf("timeZone")]);
  const found = [...zones].filter(
    (zone) => `/${zone.toLowerCase()}`.endsWith(`/${name}`) || CITIES[zone]?.includes(name),
  );
  if (found.length > 1) throw new UserError(`${text} can mean ${found.join(" or ")}. Name one of them.`);
  if (found[0]) return found[0];

  if (/^[a-z]{2,3}t$/i.test(text)) {
    const meanings = AMBIGUOUS[text.toUpperCase()];
    throw new UserError(
      meanings
        ? `${text.toUpperCase()} is ambiguous: it can mean ${meanings}, whose clocks differ. Name one of them, or your city.`
        : `An abbreviation such as ${text} does not say when your clocks change. Name your city, or a zone such as Europe/Berlin.`,
    );
  }
  try {
    return new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    throw new UserError(
      "I don't know that place. Give a large city near you, a zone such as Europe/Berlin, or an offset such as +05:30.",
    );
  }
}

/** Function words. They are indexed like any other, and left out of a query that has more to go on. */
export const STOP_WORDS: ReadonlySet<string> = new Set(
  `a about after again all also am an and any are as at be because been before being between both but by can could d
  did do does doing don done during each for from had has have having he her here hers herself him himself his how i
  if in into is it its itself just ll m many may me might more most much my myself no nor not of off on once only or
  other our ours out over own re s same shall she should so some such t than that the their theirs them themselves
  then there these they this those through to too under until up us ve very was we were what when where which while
  who whom whose why will with would you your yours yourself`.split(/\s+/),
);

/** Forms that no suffix rule leads back to their word. Those that are also another word, such as "rose", are left out. */
const IRREGULAR = `become became, begin began begun, bend bent, bite bitten, bleed bled, blow blew blown,
  break broke broken, bring brought, build built, burn burnt, buy bought, catch caught, choose chose chosen, come came,
  deal dealt, dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, eat ate eaten,
  fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled, fly flew flown flies,
  forget forgot forgotten, forgive forgave forgiven, freeze froze frozen, get got gotten, give gave given,
  go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept, know knew known,
  lead led, learn learnt, leave left, lend lent, lose lost, make made, mean meant, meet met, overcome overcame,
  pay paid, ride rode ridden, ring rang rung, rise risen, run ran, say said, see saw seen, seek sought, sell sold,
  send sent, shake shook shaken, shoot shot, show shown, sing sang sung, sink sank sunk, sit sat, sleep slept,
  speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck, strike struck, swim swam swum,
  take took taken, teach taught, tear tore torn, tell told, think thought, throw threw thrown, understand understood,
  wake woke woken, wear wore worn, win won, write wrote written,
  child children, foot feet, half halves, knife knives, man men, mouse mice, person people, shelf shelves,
  tooth teeth, wife wives, wolf wolves, woman women`;

export const BASE_FORMS: ReadonlyMap<string, string> = new Map(
  IRREGULAR.split(",").flatMap((family) => {
    const [base = "", ...forms] = family.trim().split(/\s+/);
    return forms.map((form) => [form, base] as const);
  }),
);

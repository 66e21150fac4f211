import { clearScreenDown, createInterface, cursorTo, type Key, moveCursor } from "node:readline";
import type { Readable, Writable } from "node:stream";

const PROMPT = "> ";
const CONTINUATION = "  ";
/** While this is on, a terminal marks where a paste starts and ends. */
const PASTE_MARKS = { on: "\x1b[?2004h", off: "\x1b[?2004l" };

export interface Streams {
  input: Readable & { isTTY?: boolean };
  output: Writable & { isTTY?: boolean; rows?: number; columns?: number };
}

export interface Screen {
  /** Adds text for good, above whatever the person is typing. */
  print(text: string): void;
  /** Shows text above the prompt until it is replaced. It must fit the window, or it cannot be taken back. */
  show(text: string): void;
  close(): void;
}

export function isInteractive({ input, output }: Streams): boolean {
  return Boolean(input.isTTY && output.isTTY) && process.env.TERM !== "dumb";
}

/** Passing text is made part of the prompt, so readline does the wrapping, erasing and redrawing. */
export function openScreen(streams: Streams, onEntry: (text: string) => void, onClose: () => void): Screen {
  const { input, output } = streams;
  let live = isInteractive(streams);
  let passing = "";
  let pasting = false;
  let lines: string[] = [];
  const readline = createInterface({ input, output: live ? output : undefined, terminal: live });

  /** readline redraws from `prevRows` above the cursor, but does not count the rows that pasted text wraps onto. */
  function setRowsAbove(prevRows = readline.getCursorPos().rows): void {
    Object.assign(readline, { prevRows });
  }

  function draw(above = passing, rowsAbove?: number): void {
    if (!live) return;
    setRowsAbove(rowsAbove);
    readline.setPrompt((above && `${above}\n\n`) + (lines.length > 0 ? CONTINUATION : PROMPT));
    readline.prompt(true);
  }

  function erase(): void {
    moveCursor(output, 0, -readline.getCursorPos().rows);
    cursorTo(output, 0);
    clearScreenDown(output);
  }

  function onKey(_: string, key: Key): void {
    if (key.name === "paste-start" || key.name === "paste-end") pasting = key.name === "paste-start";
    if (key.name === "paste-end") setRowsAbove();
    // Ending a line leaves its prompt on the screen.
    if (passing && (key.name === "return" || key.name === "enter")) draw("");
  }

  readline.on("line", (line) => {
    lines.push(line);
    if (pasting) return draw();
    const entry = lines.join("\n");
    lines = [];
    if (live) output.write("\n");
    draw();
    onEntry(entry);
  });
  readline.once("close", () => {
    if (live) {
      erase();
      output.write(PASTE_MARKS.off);
    }
    live = false;
    input.off("keypress", onKey);
    onClose();
  });
  if (live) {
    input.prependListener("keypress", onKey);
    output.write(PASTE_MARKS.on);
    draw();
  }

  return {
    print(text): void {
      if (live) erase();
      output.write(`${text}\n\n`);
      draw(passing, 0);
    },
    show(text): void {
      passing = text;
      draw();
    },
    close: () => readline.close(),
  };
}

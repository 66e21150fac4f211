import { Monitor, Moon, Sun } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Choices } from "../ui/fields.tsx";

const STORED = "mull-theme";
const THEMES = [
  ["system", Monitor],
  ["light", Sun],
  ["dark", Moon],
] as const;

const storedTheme = (): string => localStorage.getItem(STORED) ?? "system";

export function applyTheme(): void {
  document.documentElement.dataset.theme = storedTheme();
}

export function ThemeChoice(): VNode {
  const [theme, setTheme] = useState(storedTheme);
  function choose(chosen: string): void {
    localStorage.setItem(STORED, chosen);
    applyTheme();
    setTheme(chosen);
  }
  const options = THEMES.map(
    ([name, Icon]) => [name, <Icon key={name} role="img" aria-label={`Use the ${name} theme`} />] as const,
  );
  return <Choices label="Theme" options={options} value={theme} onChange={choose} />;
}

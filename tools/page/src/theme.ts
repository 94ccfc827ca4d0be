const themeKey = "sluice.theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? (prefersDark.matches ? "dark" : "light");
}

/** Uses the system's theme until the user picks one. */
export function followTheme(): void {
  applyTheme();
  prefersDark.addEventListener("change", applyTheme);
}

export function toggleTheme(): void {
  localStorage.setItem(themeKey, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

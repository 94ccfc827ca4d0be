const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const grouped = (number: number): string => whole.format(number);
export const short = (number: number): string => compact.format(number < 10 ? Math.round(number * 10) / 10 : number);
export const counted = (number: number, noun: string): string => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const clock = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: "short", timeStyle: "medium" });

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export function span(seconds: number): string {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

export function relative(time: string): string {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  return Math.abs(seconds) < 1 ? "just now" : seconds < 0 ? `${span(-seconds)} ago` : `in ${span(seconds)}`;
}

// Times and amounts in words, in the browser's time zone. Times are Unix seconds.

function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (time) => format.format(time * 1000);
}

export const clock = formatter({ timeStyle: "medium" });
export const minute = formatter({ timeStyle: "short" });
export const date = formatter({ month: "short", day: "numeric" });
export const month = formatter({ month: "short", year: "numeric" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "medium" });
const fullDate = formatter({ dateStyle: "full" });

export const now = () => Date.now() / 1000;

export const day = (time) => (fullDate(time) === fullDate(now()) ? "Today" : fullDate(time));

export function offset(seconds) {
  const padded = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${padded(seconds / 60)}:${padded(seconds)}`;
}

export function duration(seconds) {
  if (seconds < 1) return "<1 s";
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 2 * 3600) return `${Math.round(seconds / 60)} min`;
  if (seconds < 2 * 86400) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

// Local time counted as if it were UTC, in which every day has 86,400 seconds; and back again.
const behindUtc = (time) => new Date(time * 1000).getTimezoneOffset() * 60;
export const toLocal = (time) => time - behindUtc(time);
export const fromLocal = (local) => local + behindUtc(local + behindUtc(local));

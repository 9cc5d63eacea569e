// Numbers, times and models, as the page words them.

export const whole = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

// Two digits are enough, but nearly all is not all.
export const percent = (share) =>
  (share < 1 ? Math.min(share, 0.99) : 1).toLocaleString("en", { style: "percent", maximumSignificantDigits: 2 });
export const times = (ratio) =>
  `${ratio.toLocaleString("en", ratio < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 })}×`;

const CLOCK = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});
export const moment = (time) => CLOCK.format(new Date(time));
export const period = (start, end) => CLOCK.formatRange(new Date(start), new Date(end));

// A window by count has no time.
export const endOf = (line) => (line.end ? moment(line.end) : `window ${whole(line.window)}`);

export function duration(seconds) {
  for (const [unit, size] of [["days", 86400], ["h", 3600], ["min", 60]]) {
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  }
  return `${Math.floor(seconds)} s`;
}

export const modelName = (model) => (model === "all" ? "All baskets" : model.replace("=", ": "));

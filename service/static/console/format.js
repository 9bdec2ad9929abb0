// Numbers and times as the console writes them.

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const ONE_DECIMAL = { style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 };

export const count = formatter({});
export const counted = (number, thing) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;
export const short = formatter({ notation: "compact", maximumFractionDigits: 1 });
export const amount = formatter({ minimumFractionDigits: 2, maximumFractionDigits: 2 });
export const percent = formatter(ONE_DECIMAL);
export const change = formatter({ ...ONE_DECIMAL, signDisplay: "exceptZero" });

export const range = ({ low, high }, write) => `${write(low)} to ${write(high)}`;
export const time = (iso) => new Date(iso).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
export const day = (iso) => new Date(iso).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

// Numbers and times as a person would write them. Times are in UTC, as on the command line.

const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const BYTE_UNITS = [["Pi", 2 ** 50], ["Ti", 2 ** 40], ["Gi", 2 ** 30], ["Mi", 2 ** 20], ["Ki", 2 ** 10], ["", 1]];

export const number = (count) => numbers.format(count);
export const some = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const day = (time) => new Date(time).toISOString().slice(0, 10);
export const clock = (time) => new Date(time).toISOString().slice(11, 19);
export const taintText = ({ key, value, effect }) => `${key}${value ? `=${value}` : ""}:${effect}`;

export function resourceName(resource) {
  const name = resource.split("/").pop();
  return /^[cgt]pu$/.test(name) ? name.toUpperCase() : name.charAt(0).toUpperCase() + name.slice(1);
}

export function amount(resource, value = 0) {
  if (resource === "cpu") return value && value < 1000 ? `${value}m` : number(value / 1000);
  if (!value || !/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) return number(value);
  const [unit, size] = BYTE_UNITS.find(([, bytes]) => value >= bytes);
  return number(value / size) + unit;
}

export function duration(seconds) {
  const [unit, size] = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]].find(([, each]) => seconds >= each);
  return `${number(seconds / size)} ${unit}`;
}

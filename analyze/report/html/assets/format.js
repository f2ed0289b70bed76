// Numbers and times as people read them.

/** @typedef {number | null | undefined} Maybe */

const unknown = '–';
const whole = new Intl.NumberFormat('en-US', {maximumFractionDigits: 0});
const threeDigits = new Intl.NumberFormat('en-US', {maximumSignificantDigits: 3});
const compact = new Intl.NumberFormat('en-US', {notation: 'compact', maximumSignificantDigits: 3});

/** @param {Maybe} value */
function figure(value) {
  return value == null ? unknown : (Math.abs(value) >= 100 ? whole : threeDigits).format(value);
}

/** One number of decimals for a whole column, so that its digits line up. @param {Maybe[]} values */
function columnFormat(values) {
  const sorted = known(values).sort((a, b) => a - b), usual = sorted[Math.floor(sorted.length / 3)];
  const decimals = sorted.every(Number.isInteger) || usual >= 100 ? 0 : usual >= 10 ? 1 : usual >= 0.1 ? 2 : 3;
  const format = new Intl.NumberFormat('en-US', {minimumFractionDigits: decimals, maximumFractionDigits: decimals});
  return (/** @type {Maybe} */ value) => value == null ? unknown : format.format(value);
}

/** @param {Maybe} ms */
function duration(ms) {
  if (ms == null) return unknown;
  const [size, unit] = /** @type {const} */ ([[864e5, 'd'], [36e5, 'h'], [6e4, 'min']]).find(([size]) => Math.abs(ms) >= 2 * size)
    ?? (Math.abs(ms) >= 999.5 ? [1e3, 's'] : [1, 'ms']);
  return `${figure(ms / size)}\u00a0${unit}`;
}

/** A time since a start, which reads 2:05 from a minute on. @param {number} ms */
function elapsed(ms) {
  if (ms < 6e4) return duration(ms);
  const seconds = Math.round(ms / 1e3);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, '0')}\u00a0min`;
}

/** @param {number} n @param {string} noun */
function counted(n, noun) {
  return `${whole.format(n)}\u00a0${noun}${n === 1 ? '' : 's'}`;
}

/** @param {Maybe} usd */
function dollars(usd) {
  if (usd == null) return unknown;
  const digits = usd >= 0.1 || usd === 0 ? {minimumFractionDigits: 2, maximumFractionDigits: 2} : {maximumSignificantDigits: 2};
  return `$${usd.toLocaleString('en-US', digits)}`;
}

/** Never rounds to none or all. @param {number} part @param {number} total */
function share(part, total) {
  const percent = 100 * part / total;
  if (part > 0 && percent < 0.1) return '<0.1%';
  return part < total && percent > 99.9 ? '>99.9%' : `${Number(percent.toFixed(1))}%`;
}

/** "2026-01-31 23:59:59.999", in UTC. @param {number} unixMS */
function timestamp(unixMS) {
  return new Date(unixMS).toISOString().replace('T', ' ').slice(0, -1);
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((a, b) => a + b, 0);
}

/** @param {Record<string, number>} counts */
function commonestFirst(counts) {
  return Object.entries(counts).sort((a, b) => b[1] - a[1]);
}

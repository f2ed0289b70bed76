// The language of --where, over the requests that the page lists. query/where.go is its twin, and a test holds them together.

/** @typedef {string | number | boolean | string[] | null | undefined} FieldValue */
/** @typedef {(r: Listed) => boolean} Test */

/** @type {Record<string, (r: Listed) => FieldValue>} */
const numberFields = {
  status: r => r.status,
  start_unix_ns: r => r.start == null ? null : r.start * 1e6,
  input_tokens: r => r.input,
  output_tokens: r => r.output,
  cached_tokens: r => r.cached,
  ttfb_ms: r => r.ttfb,
  ttft_ms: r => r.ttft,
  tpot_ms: r => r.tpot,
  e2e_ms: r => r.e2e,
  turn: r => r.turn,
  cost_usd: r => r.cost,
  'cache_break.tokens': r => r.lost_tokens,
};

/** @type {Record<string, (r: Listed) => FieldValue>} */
const fields = {
  exchange: r => r.id.replace(/#\d+$/, ''),
  file: r => r.file,
  dialect: r => r.dialect,
  model: r => r.model,
  requested_model: r => r.requested_model,
  path: r => r.path,
  request_id: r => r.request_id,
  response_id: r => r.response_id,
  result: r => r.result,
  failure: r => r.cause,
  finish_reason: r => r.finish,
  streamed: r => Boolean(r.streamed),
  mode: r => r.mode,
  token_source: r => r.token_source,
  findings: r => r.findings ?? [],
  conversation: r => r.conversation,
  'cache_break.cause': r => r.cache_break,
  ...numberFields,
};

const conditionSyntax = /^\s*([^\s=!<>~]+)\s*(==|!=|<=|>=|!~|=~|=|<|>|~)\s*("[^"]*"|'[^']*'|.*?)(?:\s*$|\s+(and|or|&&|\|\|)\s+)/is;

/**
 * Text without an operator is looked for, word by word, in a request's names.
 * @param {string} text @returns {Test} @throws {Error} with advice for the reader
 */
function parseFilter(text) {
  if (/[=<>~]/.test(text)) return parseConditions(text);
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  return r => words.every(word => searchable(r).includes(word));
}

/** @param {Listed} r */
function searchable(r) {
  const passages = r.trace?.passages?.map(p => p.text);
  const names = [r.id, r.model, r.requested_model, r.dialect, r.request_id, r.response_id, r.result, r.cause, r.error, r.labels, r.findings, passages];
  return names.flat().join(' ').toLowerCase();
}

/** @param {string} text @returns {Test} */
function parseConditions(text) {
  /** @type {Test[][]} */
  const alternatives = [[]];
  for (let rest = text; ;) {
    const match = conditionSyntax.exec(rest);
    if (!match) throw new Error('Write a field, one of = != < <= > >= ~ !~, and a value: ttft_ms>5000');
    const [all, name, operator, value, conjunction] = match;
    alternatives[alternatives.length - 1].push(parseCondition(name, operator, value));
    if (!conjunction) return r => alternatives.some(tests => tests.every(test => test(r)));
    if (['or', '||'].includes(conjunction.toLowerCase())) alternatives.push([]);
    rest = rest.slice(all.length);
  }
}

/** @param {string} written @returns {[name: string, value: (r: Listed) => FieldValue]} */
function fieldNamed(written) {
  const label = /^labels?\.(.+)$/s.exec(written)?.[1];
  if (label) return [written, r => r.labels?.find(pair => pair.startsWith(`${label}=`))?.slice(label.length + 1)];
  const name = ['', '_ms', '_usd', '.cause', '_unix_ns'].map(ending => written + ending).find(name => Object.hasOwn(fields, name));
  if (!name) throw new Error(`This page has no field “${written}”. It has ${Object.keys(fields).join(', ')} and labels.NAME.`);
  return [name, fields[name]];
}

/** @param {string} written @param {string} operator @param {string} value @returns {Test} */
function parseCondition(written, operator, value) {
  const [name, valueOf] = fieldNamed(written);
  const negated = operator.startsWith('!');
  const relation = /^[!=][=~]$/.test(operator) ? operator[1] : operator;
  const quoted = /^(".*"|'.*')$/s.test(value);
  if (!value) throw new Error(`Give ${written} a value, or null.`);
  if (!quoted && relation === '=' && value.includes(',')) throw new Error('Join conditions with “and” or “or”, or put the value in quotes.');
  const isNull = !quoted && relation === '=' && value === 'null';
  const test = isNull ? (/** @type {FieldValue} */ v) => v == null : valueTest(name, relation, quoted ? value.slice(1, -1) : value);
  return r => {
    const v = valueOf(r);
    // A list passes if any of its words does, and an empty one is null.
    const passes = Array.isArray(v) ? (v.length ? v.some(test) : test(null)) : test(v);
    return passes !== negated;
  };
}

/** @param {string} name @param {string} relation @param {string} value @returns {(v: FieldValue) => boolean} */
function valueTest(name, relation, value) {
  if (relation === '~') {
    // Go puts the flag for any case inside the expression.
    const expression = value.startsWith('(?i)') ? new RegExp(value.slice(4), 'i') : new RegExp(value);
    return v => v != null && expression.test(String(v));
  }
  if (relation === '=' && !Object.hasOwn(numberFields, name)) {
    const allowed = {result: results, streamed: ['true', 'false'], findings: page.checks.map(c => c.id)}[name];
    if (allowed && !allowed.some(word => word === value)) throw new Error(`${name} is never “${value}”.`);
    return v => v != null && String(v) === value;
  }
  const number = name.endsWith('_ms') ? parseMilliseconds(value) : Number(value);
  if (Number.isNaN(number)) throw new Error(`${name} is compared with “${value}”, which is not a number.`);
  return v => {
    const order = v == null ? NaN : Math.sign(Number(v) - number);
    return !Number.isNaN(order) && relation.includes('<=>'[order + 1]);
  };
}

/** Takes a number, or a duration like 1m30s. @param {string} text */
function parseMilliseconds(text) {
  /** @type {Record<string, number>} */
  const units = {ns: 1e-6, us: 1e-3, µs: 1e-3, ms: 1, s: 1e3, m: 6e4, h: 36e5};
  const parts = [...text.matchAll(/([\d.]+)(ns|us|µs|ms|s|m|h)/g)];
  if (parts.map(([all]) => all).join('') !== text) return Number(text);
  return sum(parts.map(([, amount, unit]) => Number(amount) * units[unit]));
}

/** The condition that a field has a value. @param {string} field @param {string} value */
function equals(field, value) {
  if (/^[\w./:@+-]+$/.test(value) && value !== 'null') return `${field}=${value}`;
  return value.includes('"') ? `${field}='${value}'` : `${field}="${value}"`;
}

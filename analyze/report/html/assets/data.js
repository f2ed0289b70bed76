// The data that the Go code writes into the page. Times are in milliseconds.

/**
 * @typedef {{n: number, p50: ?number, p99: ?number, max: ?number} & Record<string, ?number>} Distribution
 * @typedef {'ttft' | 'tpot' | 'itl' | 'e2e'} Latency
 * @typedef {'ok' | 'failed' | 'cancelled' | 'interrupted' | 'open'} Result
 * @typedef {{id: string, level: string, summary: string, explanation: string, blame: string, remedy: string}} Check
 *
 * @typedef {object} Figures
 * @property {Record<Result | 'total', number>} requests
 * @property {number} unknown
 * @property {number} lost
 * @property {number} losses
 * @property {?number} sample_rate
 * @property {?number} duration_s
 * @property {?number} input_tokens
 * @property {?number} output_tokens
 * @property {Record<string, number>} token_sources
 * @property {?number} request_throughput
 * @property {?number} output_throughput
 * @property {Record<string, number>} findings
 * @property {Cost} [cost]
 * @typedef {Figures & Record<`${Latency | 'failed_after' | 'cancelled_after'}_ms`, Distribution>} Summary
 *
 * @typedef {{n: number, zeros: number, first: number, counts?: number[]}} Histogram
 * @typedef {{from: number, to: number, ok: number, failed: number, cancelled: number, tokens: ?number, concurrency: number}
 *   & Record<'ttft' | 'tpot' | 'e2e' | 'unfinished', [?number, ?number]>} Step
 * @typedef {{start_unix_ms: number, duration: number, width: number, steps: Step[]}} Timeline
 *
 * @typedef {{id: string, dialect: string, result: Result, labels?: string[], findings?: string[], streamed?: boolean}
 *   & Partial<Record<'show' | 'file' | 'model' | 'requested_model' | 'path' | 'request_id' | 'response_id', string>>
 *   & Partial<Record<'cause' | 'error' | 'finish' | 'mode' | 'token_source' | 'conversation' | 'cache_break' | 'cache_break_at', string>>
 *   & Partial<Record<'start' | 'status' | 'input' | 'output' | 'cached' | 'turn' | 'lost_tokens' | 'cost', number>>
 *   & Partial<Record<'ttfb' | 'ttft' | 'ttfa' | 'dry' | 'tpot' | 'e2e' | 'prefill' | 'total', number>>} Row
 * @typedef {{number: number, repeated: number, fresh: number, repeated_text?: string, fresh_text?: string}} Piece
 * @typedef {{check: string, event?: number, time?: number, message?: string, excerpt?: string,
 *   pieces?: Piece[], piece_count?: number}} Evidence
 * @typedef {{chunks: number, gaps?: number[], bytes?: number[], kinds: string, pauses?: [number, number][],
 *   evidence?: Evidence[], passages?: {name: string, text: string}[]}} Trace
 * @typedef {Row & {sampled?: boolean, trace?: Trace, run: Run, key: string}} Listed
 * @typedef {{name: string, where?: string, failed: number}} Model
 *
 * @typedef {object} Run
 * @property {string} name
 * @property {string} letter A or B in a comparison, and otherwise empty
 * @property {string} colour the class that its marks have
 * @property {number} runs how many were pooled in it
 * @property {Summary} summary
 * @property {string[]} [caveats]
 * @property {Stated[]} [stated]
 * @property {string} [chosen_by] the filters and --skip, as flags
 * @property {Model[]} models those with the most failures first
 * @property {Record<string, number>} causes
 * @property {Record<Latency, Histogram>} histograms
 * @property {{n: number, tokens: number, ttft: number}[]} by_prompt
 * @property {?Timeline} timeline
 * @property {Listed[]} requests
 *
 * @typedef {{limits_ms: Record<string, number>, share: ?number, throughput: ?number}} Goodput
 * @typedef {Record<'prefill_ms' | 'wait_ms' | 'decode_ms', Distribution>
 *   & Record<'ttft_ms' | 'tpot_ms' | 'e2e_ms', {claimed: Distribution, observed: Distribution}>} Server
 * @typedef {{version: string, text: boolean, checks: Check[], runs: Run[], comparison?: Comparison, goodput?: Goodput, server?: Server,
 *   explanation?: Explanation, groups?: Group[], saturation?: string, group_by: string[], group_count: number,
 *   percentiles?: string[], tool?: Tool, tools?: Tool[], caching?: Caching}} Page
 */

/** @type {Page} */
const page = JSON.parse(document.getElementById('data')?.textContent ?? '');
const comparing = page.runs.length > 1;

page.runs.forEach((run, i) => {
  run.letter = comparing ? 'AB'[i] : '';
  run.colour = ['first', 'second'][i];
  run.requests = run.requests.map((/** @type {any} */ {row, ...rest}) => ({...row, ...rest, run}));
});

// A request's key names it in the address. It is its id, and a number too if an earlier request has the same.
const timesSeen = new Map();
for (const r of page.runs.flatMap(run => run.requests)) {
  const earlier = timesSeen.get(r.id) ?? 0;
  r.key = earlier ? `${r.id} ${earlier + 1}` : r.id;
  timesSeen.set(r.id, earlier + 1);
}

/** @type {Record<Latency, {name: string, title: string, definition: string}>} */
const latencies = {
  ttft: {name: 'TTFT', title: 'Time to first token', definition: 'From the start of the request to its first text, reasoning or tool call.'},
  tpot: {name: 'TPOT', title: 'Time per output token', definition: 'From first to last output, divided by the output tokens less one.'},
  itl: {name: 'ITL', title: 'Inter-token latency', definition: 'Every gap between two output events. An event may hold several tokens.'},
  e2e: {name: 'E2E', title: 'End to end', definition: 'From the start of the request to the end of its response.'},
};

/** @param {string} id @returns {Check} */
function checkNamed(id) {
  return page.checks.find(c => c.id === id) ?? {id, level: 'note', summary: '', explanation: '', blame: '', remedy: ''};
}

/** @param {Run} run */
function listsAll(run) {
  return run.requests.filter(r => r.sampled && r.dialect !== 'unknown').length >= run.summary.requests.total;
}

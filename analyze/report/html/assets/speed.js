// "How fast was it?": each latency with its distribution, and the totals.

function speedSection() {
  const measured = /** @type {Latency[]} */ (Object.keys(latencies)).filter(key => page.runs.some(run => run.histograms[key].n));
  const anyOK = page.runs.some(run => run.summary.requests.ok);
  return [
    measured.length ? el('div', 'grid four', measured.map(latencyCard))
      : el('p', 'empty', anyOK ? 'No latencies: the input has no times. Tapes from tokentape record do.' : 'No latencies: they come from ok requests, and there are none.'),
    page.runs.map(unfinishedNote),
    anyOK && page.runs.map(totals),
    page.goodput && goodputCard(page.goodput),
  ];
}

/** The requests that the latencies leave out. @param {Run} run */
function unfinishedNote(run) {
  const sentences = /** @type {const} */ ([['failed', 'failed'], ['cancelled', 'got cancelled']]).map(([result, verb]) => {
    const n = run.summary.requests[result], wait = run.summary[`${result}_after_ms`];
    const after = wait.n ? ` after ${duration(wait.p50)} at the median, and up to ${duration(wait.max)}` : '';
    return n > 0 && el('span', '', listLink(counted(n, 'request'), `result=${result}`, run), ` ${verb}${after}. `);
  });
  return sentences.some(Boolean) && el('p', 'caveat unfinished', badge(run), 'Not in these latencies: ', sentences);
}

/** @param {Latency} key */
function latencyCard(key) {
  const {name, title, definition} = latencies[key];
  const figures = page.runs.map(run => {
    const d = run.summary[`${key}_ms`];
    return el('div', 'headline',
      el('p', 'big', badge(run), duration(d.p50), el('small', '', 'median')),
      el('dl', '', [...page.percentiles?.filter(p => p !== 'p50') ?? ['p90', 'p99'], 'max'].map(p => el('div', '', el('dt', '', p), el('dd', '', duration(d[p]))))));
  });
  const counts = page.runs.map(run => whole.format(run.summary[`${key}_ms`].n)).join(' and ');
  const zeros = page.runs.map(run => run.histograms[key]);
  return el('figure', {class: 'card latency', 'data-latency': key},
    el('figcaption', '', el('h3', '', name, ' ', el('span', 'soft', title))), figures, histogramChart(key),
    el('p', 'note', `${definition} n\u00a0=\u00a0${counts}`,
      zeros.some(h => h.zeros) && `, with ${zeros.map(h => share(h.zeros, h.n || 1)).join(' and ')} at zero and not drawn`, '.'));
}

/** Where a bucket of histogram.go begins. @param {number} bucket */
function bucketStart(bucket) {
  return 2 ** ((bucket >> 5) - 1023) * (1 + (bucket & 31) / 32);
}

/** With fewer samples than this, one of them is a visible part of a bar. */
const fewSamples = 200;

/** How many samples lie in a span. Many are taken as evenly spread over their bucket; few are not split. @param {Histogram} h @param {number} from @param {number} to */
function countBetween(h, from, to) {
  return sum((h.counts ?? []).map((count, i) => {
    const low = bucketStart(h.first + i), high = bucketStart(h.first + i + 1);
    if (h.n < fewSamples) return from <= low && low < to ? count : 0;
    return count * Math.max(0, Math.min(to, high) - Math.max(from, low)) / (high - low);
  }));
}

/** @param {Latency} key */
function histogramChart(key) {
  const histograms = page.runs.map(run => run.histograms[key]);
  const x = logAxis(histograms.flatMap(h => h.counts ? [bucketStart(h.first), bucketStart(h.first + h.counts.length)] : []), latencies[key].name, duration);
  const bars = Math.max(...histograms.map(h => h.n)) < fewSamples ? 20 : 44;
  const edge = (/** @type {number} */ i) => x.min * (x.max / x.min) ** (i / bars);
  const shares = histograms.map(h => Array.from({length: bars}, (_, i) => countBetween(h, edge(i), edge(i + 1)) / (h.n || 1)));
  const y = linearAxis(shares.flat(), key === 'itl' ? 'share of gaps' : 'share of requests', v => `${figure(100 * v)}%`);
  return chart({name: `Distribution of ${latencies[key].name}`, x, y, height: 150, margin: 34, draw(plot) {
    for (let i = 0; i < bars; i++) {
      const left = plot.x(edge(i)), width = plot.x(edge(i + 1)) - left;
      page.runs.forEach((run, r) => {
        // The tail is what people look for, so the rarest bar still shows.
        const height = Math.max(plot.bottom - plot.y(shares[r][i]), 1.5);
        if (shares[r][i]) plot.add('rect', {class: `${run.colour} ${comparing ? 'overlay' : ''}`, x: left, width: comparing ? width : width - 0.75, y: plot.bottom - height, height});
      });
      plot.spots.push({x: left + width / 2, describe: () => [`${duration(edge(i))} to ${duration(edge(i + 1))}`,
        ...page.runs.map((run, r) => `${run.letter} ${share(shares[r][i], 1)}`)]});
    }
    // Overlaid bars are told apart by their outlines.
    for (const [r, run] of comparing ? page.runs.entries() : []) {
      drawLine(plot, shares[r].flatMap((part, i) => [[edge(i), part], [edge(i + 1), part]]), run.colour);
    }
  }});
}

/** @type {Record<string, string>} */
const tokenSources = {usage: 'the server’s usage', stream: 'tokens listed in the stream', tokenizer: 'a tokenizer', events: 'an estimate of one per event'};

/** @param {Run} run */
function totals(run) {
  const s = run.summary;
  const sources = commonestFirst(s.token_sources).map(([source, n]) => `${tokenSources[source] ?? source} for ${whole.format(n)}`);
  const missing = s.requests.ok - sum(Object.values(s.token_sources));
  /** @type {[Maybe, string][]} */
  const items = [[s.request_throughput, 'requests/s'], [s.output_throughput, 'output tokens/s'], [s.input_tokens, 'input tokens'], [s.output_tokens, 'output tokens']];
  return el('div', 'card totals',
    el('div', 'grid four', items.map(([value, unit], i) =>
      el('p', 'big', i === 0 && badge(run), (value ?? 0) < 1e7 ? figure(value) : compact.format(value ?? 0), el('small', '', unit)))),
    el('p', 'note', 'Only ok requests count. ',
      s.duration_s != null && `Throughput is over the ${duration(s.duration_s * 1e3)} from the first start to the last end. `,
      sources.length && `Token counts come from ${sources.join(', and ')} of ${counted(s.requests.ok, 'request')}. `,
      missing > 0 && el('b', '', `No count, and so no TPOT, for ${counted(missing, 'request')}: request usage, or pass --tokenizer or --tokens events.`)));
}

/** @param {Goodput} goodput */
function goodputCard({limits_ms: limits, share: good, throughput}) {
  const within = Object.entries(limits).map(([name, limit]) => `${name.toUpperCase()} ${duration(limit)}`).join(' and ');
  return el('div', 'card totals', el('div', 'grid four',
    el('p', 'big', figure(throughput), el('small', '', 'good requests/s')),
    el('p', 'big', good == null ? unknown : share(good, 1), el('small', '', 'of all requests were good')), el('p'), el('p')),
  el('p', 'note', `A good request is ok, and within ${within}.`));
}

/** @param {Server} server */
function serverCard(server) {
  /** @type {[string, Distribution, Distribution?][]} */
  const rows = /** @type {const} */ (['ttft', 'tpot', 'e2e']).map(key => [latencies[key].name, server[`${key}_ms`].claimed, server[`${key}_ms`].observed]);
  rows.push(['Prefill', server.prefill_ms], ['Decode', server.decode_ms]);
  const stated = rows.filter(([, claimed]) => claimed.n), wait = server.wait_ms;
  return stated.length > 0 && card('What the server says of itself', [],
    figuresTable('Claimed and observed times', ['', 'Requests', 'Claimed median', 'Observed median', 'Claimed p99', 'Observed p99'],
      stated.map(([name, c, o]) => [name, figure(c.n), duration(c.p50), duration(o?.p50), duration(c.p99), duration(o?.p99)])),
    wait.n > 0 && `Of TTFT, ${duration(wait.p50)} at the median and ${duration(wait.p99)} at p99 was not prefill, but a queue and the network.`);
}

// The run as benchmark tools would have measured it.

/**
 * @typedef {{figure: string, tool: ?number, tokentape: ?number, reason: string}} Difference
 * @typedef {{name: string, rules: string, summary: Summary, differences?: Difference[]}} Tool
 */

function definitionsCards() {
  const {tool, tools} = page;
  return [tools && toolsCard(tools), ...(tool ? [tool] : tools ?? []).map(differencesCard)];
}

/** @param {Tool[]} tools */
function toolsCard(tools) {
  /** @type {[string, (s: Summary) => string][]} */
  const measures = [
    ['ok requests', s => figure(s.requests.ok)],
    ['Failed', s => figure(s.requests.failed)],
    ['Cancelled', s => figure(s.requests.cancelled)],
    ['Output tokens', s => figure(s.output_tokens)],
    ['Requests/s', s => figure(s.request_throughput)],
    ['Output tokens/s', s => figure(s.output_throughput)],
  ];
  for (const key of /** @type {Latency[]} */ (Object.keys(latencies))) {
    for (const statistic of ['mean', ...page.percentiles ?? ['p50', 'p99']]) {
      measures.push([`${latencies[key].name} ${statistic}`, s => duration(s[`${key}_ms`][statistic])]);
    }
  }
  const summaries = [page.runs[0].summary, ...tools.map(tool => tool.summary)];
  return card('By the rules of other tools', [],
    figuresTable('Definitions', ['Figure', 'tokentape', ...tools.map(tool => tool.name)], measures.map(([name, of]) => [name, ...summaries.map(of)])));
}

/** @param {Tool} tool */
function differencesCard({name, rules, differences}) {
  const rows = (differences ?? []).map(d => [d.figure, figure(d.tool), figure(d.tokentape), el('p', 'prose', d.reason)]);
  return card(`Where ${name} differs`, [], rows.length > 0 && figuresTable(`Differences of ${name}`, ['Figure', name, 'tokentape', ''], rows), `Its rules: ${rules}.`);
}

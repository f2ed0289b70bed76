// Benchmark files that have only a summary: their figures, as their tools stated them.

/** @typedef {{file: string, tool: string, load: string, more: string, figures: Record<string, number>}} Stated */

const statedColumns = [
  ['OK', 'ok'], ['Failed', 'failed'], ['Requests/s', 'request_throughput'], ['Output tokens/s', 'output_throughput'],
  ['TTFT p50 ms', 'ttft_ms.p50'], ['p99 ms', 'ttft_ms.p99'], ['TPOT p50 ms', 'tpot_ms.p50'], ['p99 ms', 'tpot_ms.p99'],
  ['E2E p50 ms', 'e2e_ms.p50'], ['p99 ms', 'e2e_ms.p99'],
];

function statedCard() {
  const all = page.runs.flatMap(run => (run.stated ?? []).map(stated => ({run, ...stated})));
  if (!all.length) return null;
  const rows = all.map(({run, file, tool, load, figures}) => [
    [badge(run), el('span', 'clip', file)], tool, load, ...statedColumns.map(([, name]) => figure(figures[name])),
  ]);
  const head = ['File', 'By', 'Load', ...statedColumns.map(([heading]) => heading)];
  const remedies = new Set(all.map(({tool, more}) => ` For more from ${tool}: ${more}.`));
  const note = ['These files have only a summary, by each tool’s own definitions. They are in no other figure here.', ...remedies];
  return card('As stated', [], figuresTable('Stated figures', head, rows), note);
}

/** The verdict on a run that has no requests. @param {Run} run */
function noRequestsVerdict({stated}) {
  if (!stated) return 'There are no requests to a model here.';
  const failed = stated.reduce((sum, {figures}) => sum + (figures.failed ?? 0), 0);
  return `There is only a summary, so nothing was checked.${failed ? ` By that, ${counted(failed, 'request')} failed.` : ''}`;
}

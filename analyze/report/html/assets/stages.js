// The stages of a sweep: latency against throughput, and where the server saturates.

/**
 * @typedef {object} Stage
 * @property {?('rate' | 'clients' | 'burst')} load
 * @property {?number} clients
 * @property {?number} offered_rate
 * @property {?number} achieved_rate
 * @property {?string} saturation what shows that the server is saturated, if it is
 *
 * @typedef {{name: string, stage: Stage, summary: Summary, rate: number}} StagePoint
 */

/** @param {Group[]} groups */
function stagesSection(groups) {
  const points = groups.flatMap(({name, stage, summaries: [summary]}) => stage?.achieved_rate ? [{name, stage, summary, rate: stage.achieved_rate}] : []);
  // Tools do not always run their loads in rising order, and the line must.
  points.sort((a, b) => meanInFlight(a) - meanInFlight(b));
  const cards = /** @type {const} */ (['ttft', 'tpot', 'e2e']).map(key => stageCard(key, points));
  const undrawn = groups.filter(g => !g.summaries[0].requests.ok).map(g => g.name);
  const verdict = el('p', 'stage-verdict', page.saturation, undrawn.length && ` No request succeeded in stage ${undrawn.join(', ')}.`);
  const notes = [
    'Offered counts the requests that were sent in a second, and achieved those that ended ok. ',
    'Latencies are of ok requests; “after” is how long the others had waited, at the median. ',
    page.group_count > groups.length && `These are the first ${groups.length} of ${counted(page.group_count, 'stage')}; --format json has them all.`,
  ];
  return [card('By stage', [], [verdict, groupsTable(groups)], notes), el('div', 'grid three', cards)];
}

/** By Little's law. @param {StagePoint} point */
function meanInFlight({rate, summary}) {
  return rate * (summary.e2e_ms.p50 ?? summary.ttft_ms.p50 ?? 1);
}

/** @param {Stage} stage */
function loadName({load, clients}) {
  if (clients) return counted(clients, 'client');
  return load === 'burst' ? 'all at once' : load === 'rate' ? 'at a rate' : '';
}

/** What stands beside a stage's name in the table. @param {Stage} [stage] @returns {Leaf[]} */
function stageTags(stage) {
  if (!stage) return [];
  return [el('span', 'soft stage-tag', loadName(stage)), stage.saturation && el('span', {class: 'pill error stage-tag', title: stage.saturation}, 'saturated')];
}

/** @param {Summary} summary */
function unfinishedShares({requests: {failed, cancelled, total}}) {
  const parts = [failed && `${share(failed, total)} failed`, cancelled && `${share(cancelled, total)} cancelled`];
  return parts.filter(Boolean).join(', ');
}

/** @param {StagePoint} point @param {Distribution} latency */
function describeStage({name, stage, summary, rate}, latency) {
  return [
    `Stage ${name} ${loadName(stage) && `(${loadName(stage)})`}`,
    `${figure(stage.offered_rate)} requests/s offered, ${figure(rate)} achieved`,
    summary.output_throughput ? `${figure(summary.output_throughput)} output tokens/s` : '',
    `median ${duration(latency.p50)}, p99 ${duration(latency.p99)}`,
    unfinishedShares(summary),
    stage.saturation ? `saturated: ${stage.saturation}` : '',
  ].filter(Boolean);
}

/** @param {Latency} key @param {StagePoint[]} all */
function stageCard(key, all) {
  const points = all.map(point => ({...point, latency: point.summary[`${key}_ms`]})).filter(point => point.latency.n);
  if (points.length < 2) return null;
  const {name} = latencies[key];
  const title = `${name} against throughput`;
  const x = linearAxis(points.map(p => 1.05 * p.rate), 'achieved requests/s');
  const y = latencyAxis(points.flatMap(p => [p.latency.p50, p.latency.p99]), name);
  const picture = chart({name: title, x, y, height: 240, draw(plot) {
    drawLine(plot, points.map(p => [p.rate, p.latency.p50]), 'first');
    drawLine(plot, points.map(p => [p.rate, p.latency.p99]), 'first thin');
    /** @type {{x: number, y: number}[]} */
    const labels = [];
    for (const p of points) {
      const cx = plot.x(p.rate);
      const cy = plot.y(p.latency.p50 ?? 0);
      const colour = p.stage.saturation ? 'error' : 'first';
      plot.add('circle', {class: `dot ${colour}`, cx, cy: plot.y(p.latency.p99 ?? 0), r: 3});
      if (p.stage.saturation) plot.add('rect', {class: colour, x: cx - 4, y: cy - 4, width: 8, height: 8});
      else plot.add('circle', {class: colour, cx, cy, r: 3.5});
      if (unfinishedShares(p.summary)) plot.add('circle', {class: 'stage-ring', cx, cy, r: 8});
      const isCrowded = labels.some(label => Math.abs(label.y - cy) < 12 && Math.abs(label.x - cx) < 6 * p.name.length + 6);
      if (!isCrowded && p.name.length <= 16) {
        labels.push({x: cx, y: cy});
        plot.add('text', {class: cx < plot.left + 80 ? 'label' : 'end label', x: cx < plot.left + 80 ? cx + 10 : cx - 10, y: cy - 6}, p.name);
      }
      plot.spots.push({x: cx, y: cy, describe: () => describeStage(p, p.latency)});
    }
  }});
  /** @type {Key[]} */
  const keys = [['round first', 'median'], ['round thin first', 'p99']];
  if (points.some(p => p.stage.saturation)) keys.push(['error', 'saturated']);
  if (points.some(p => unfinishedShares(p.summary))) keys.push(['round stage-ring', 'some failed or were cancelled']);
  return card(title, keys, picture);
}

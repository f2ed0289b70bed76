// A run divided by --group-by: latency against throughput, and a row for each group.

const mostGroupLabels = 12;

/** @typedef {{name: string, where?: string, arrival_rate?: number, stage?: Stage, summaries: Summary[], verdicts?: Record<string, string>}} Group one summary for each run */

function groupsSection() {
  const {groups, group_by: by} = page;
  if (!groups) return [];
  if (groups.some(g => g.stage)) return stagesSection(groups);
  // A line through the groups means something only if they are the steps of a sweep.
  const inOrder = by.length === 1 && (['stage', 'time', 'elapsed'].includes(by[0]) || groups.every(g => Number.isFinite(Number(g.name))));
  const cards = /** @type {const} */ (['ttft', 'tpot', 'e2e']).map(key => sweepCard(key, groups, inOrder));
  return [el('div', 'grid three', cards), card(`By ${by.join(', ')}`, [], groupsTable(groups),
    [comparing && 'Marked figures of B are better (✓) or worse (✗) than A’s by more than noise. ', 'Latencies are of ok requests; “after” is how long the others had waited, at the median. ',
      'A group’s throughput is over its own first start to its last end. ',
      page.group_count > groups.length && `These are the first ${groups.length} of ${counted(page.group_count, 'group')}; --format json has them all.`])];
}

/** @param {Latency} key @param {Group[]} groups @param {boolean} inOrder */
function sweepCard(key, groups, inOrder) {
  const byTokens = groups.some(g => g.summaries.some(s => s.output_throughput));
  const unit = byTokens ? 'output tokens/s' : 'requests/s', {name} = latencies[key];
  const sweeps = page.runs.map((run, r) => groups.map(g => ({
    run, name: g.name, rate: g.summaries[r][byTokens ? 'output_throughput' : 'request_throughput'] ?? 0, ...g.summaries[r][`${key}_ms`],
  })).filter(point => point.rate && point.n));
  const points = sweeps.flat();
  if (points.length < 2) return null;
  const title = `${name} against throughput`;
  const x = linearAxis(points.map(p => 1.05 * p.rate), unit), y = latencyAxis(points.flatMap(p => [p.p50, p.p99]), name);
  const picture = chart({name: title, x, y, height: 240, draw(plot) {
    page.runs.forEach((run, r) => {
      if (!inOrder) return;
      drawLine(plot, sweeps[r].map(p => [p.rate, p.p50]), run.colour);
      drawLine(plot, sweeps[r].map(p => [p.rate, p.p99]), `${run.colour} thin`);
    });
    for (const p of points) {
      const cx = plot.x(p.rate), cy = plot.y(p.p50 ?? 0);
      plot.add('circle', {class: `dot ${p.run.colour}`, cx, cy: plot.y(p.p99 ?? 0), r: 3});
      plot.add('circle', {class: p.run.colour, cx, cy, r: 3.5});
      if (p.run === page.runs[0] && groups.length <= mostGroupLabels && p.name.length <= 16) plot.add('text', {class: 'middle label', x: cx, y: cy - 9}, p.name);
      plot.spots.push({x: cx, y: cy, describe: () => [`${p.run.letter} ${p.name}`, `${figure(p.rate)} ${unit}`, `median ${duration(p.p50)}`, `p99 ${duration(p.p99)}`]});
    }
  }});
  const style = comparing ? 'ink' : 'first';
  return card(title, [...runKeys(), [`round ${style}`, 'median'], [`round thin ${style}`, 'p99']], picture);
}

/** @param {Group[]} groups */
function groupsTable(groups) {
  /** @type {Record<string, string>} */
  const listed = {Failed: 'result=failed', Cancelled: 'result=cancelled'};
  /** Each has a heading, and the name of its figure in a comparison. @type {[string, string, (s: Summary, g: Group) => Maybe][]} */
  const columns = [['Requests', '', s => s.requests.total]];
  if (groups.some(g => g.arrival_rate)) columns.push(['Arrived/s', '', (_, g) => g.arrival_rate]);
  const hasStages = groups.some(g => g.stage);
  if (hasStages) columns.push(['Offered/s', '', (_, g) => g.stage?.offered_rate], ['Achieved/s', '', (_, g) => g.stage?.achieved_rate]);
  columns.push(['Failed', 'error_rate', s => s.requests.failed]);
  if (page.runs.some(run => run.summary.failed_after_ms.n)) columns.push(['after ms', '', s => s.failed_after_ms.p50]);
  if (page.runs.some(run => run.summary.requests.cancelled)) {
    columns.push(['Cancelled', 'cancel_rate', s => s.requests.cancelled], ['after ms', '', s => s.cancelled_after_ms.p50]);
  }
  if (!hasStages) columns.push(['Requests/s', 'request_throughput', s => s.request_throughput]);
  columns.push(['Output tokens/s', 'output_throughput', s => s.output_throughput]);
  for (const key of /** @type {const} */ (['ttft', 'tpot', 'e2e'])) {
    (page.percentiles ?? ['p50', 'p99']).forEach((p, i) => {
      columns.push([i ? `${p} ms` : `${latencies[key].name} ${p} ms`, `${key}.${p}`, s => s[`${key}_ms`][p]]);
    });
  }
  if (page.caching?.cost) {
    columns.push(['Cost $', '', s => s.cost?.usd]);
    if (page.caching.cost.coverage < 1) columns.push(['covers %', '', s => 100 * (s.cost?.coverage ?? 0)]);
  }
  const formats = columns.map(([, , value]) => columnFormat(groups.flatMap(g => g.summaries.map(s => value(s, g)))));
  /** @param {Group} g @param {number} r */
  const cells = (g, r) => columns.map(([heading, name, value], c) => {
    const amount = value(g.summaries[r], g);
    const text = listed[heading] && amount ? listLink(formats[c](amount), both(g.where, listed[heading]), page.runs[r]) : formats[c](amount);
    const verdict = r > 0 && g.verdicts?.[name];
    return verdict ? el('span', {class: `pill ${verdicts[verdict][0]}`, title: verdict}, verdict === 'better' ? '✓ ' : '✗ ', text) : text;
  });
  return figuresTable('Groups', [hasStages ? 'Stage' : 'Group', ...columns.map(([heading]) => heading)],
    groups.flatMap(g => page.runs.map((run, r) => [[badge(run), listLink(el('span', 'clip', g.name), g.where, run), ...stageTags(g.stage)], ...cells(g, r)])));
}

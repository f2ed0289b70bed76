// "When?": load and latency over the run, from all requests.

/** @typedef {{name: string, style: string, value: (step: Step) => Maybe, area?: boolean}} Measure */

function timeSection() {
  const runs = page.runs.filter(run => run.timeline);
  if (!runs.length) return [el('p', 'empty', 'The input does not say when its requests started and ended.')];
  const waterfalls = runs.map(waterfall);
  const steps = runs.map(run => duration(run.timeline?.width));
  /** @param {string} title @param {string} unit @param {Measure[]} measures */
  const over = (title, unit, measures) => timeCard(title, unit, measures, runs, time => waterfalls.forEach(w => w.moveTo(time)));
  /** @type {Measure[]} */
  const unfinished = /** @type {const} */ (['failed', 'cancelled']).filter(result => runs.some(run => run.summary.requests[result]))
    .map(result => ({name: result, style: result, value: s => s[result], area: true}));
  /** @param {'ttft' | 'tpot' | 'e2e'} key */
  const latency = key => {
    /** @type {Measure[]} */
    const measures = [{name: 'median', style: 'first', value: s => s[key][0]}, {name: 'p99', style: 'first thin', value: s => s[key][1]}];
    // A stretch in which every client gave up would otherwise be a gap in the line.
    if (unfinished.length && key !== 'tpot') measures.push({name: 'failed or gave up after', style: 'failed', value: s => s.unfinished[0]});
    return over(latencies[key].title, latencies[key].name, measures);
  };
  return [
    sum(runs.map(run => run.summary.requests.total)) > 1 && [
      el('div', 'grid three',
        over('Requests finished', 'requests/s', [{name: 'ok', style: 'first', value: s => s.ok, area: true}, ...unfinished]),
        over('Output', 'tokens/s', [{name: 'tokens/s', style: 'first', value: s => s.tokens, area: true}]),
        over('Concurrency', 'mean requests in flight', [{name: 'in flight', style: 'first', value: s => s.concurrency, area: true}]),
        latency('ttft'), latency('tpot'), latency('e2e')),
      el('p', 'note', `In steps of ${[...new Set(steps)].join(' and ')}. Latencies are of the ok requests that started in a step, to within 2%. `,
        runs.some(run => run.runs > 1) && 'Only the first run of each side is drawn. ',
        'A request’s tokens are spread evenly from its first output to its end. Choose a moment to see its requests below.')],
    el('div', 'grid halves', waterfalls.map(w => w.card)),
  ];
}

/** Long runs are read by the clock, and short or compared ones from their start. @param {Timeline[]} timelines */
function runAxis(timelines) {
  const longest = Math.max(...timelines.map(t => t.duration));
  return comparing || longest < 6e5 ? elapsedAxis(longest, 'time since the start') : clockAxis(timelines[0].start_unix_ms, longest);
}

/** In a comparison colour tells the runs apart, so these tell a chart's measures apart. */
const strokes = ['', 'thin', 'dotted'];

/** @param {string} title @param {string} unit @param {Measure[]} measures @param {Run[]} runs @param {(time: number) => void} choose */
function timeCard(title, unit, measures, runs, choose) {
  const timelines = runs.map(run => /** @type {Timeline} */ (run.timeline));
  const series = runs.flatMap((run, r) => measures.map((measure, m) => ({
    ...measure, steps: timelines[r].steps, name: `${run.letter} ${measure.name}`.trim(),
    style: comparing ? `${run.colour} ${strokes[m]}` : measure.style,
  })));
  const values = known(series.flatMap(s => s.steps.map(s.value)));
  if (!values.length) return null;
  const isRate = measures[0].area;
  const longest = timelines.reduce((a, b) => a.duration >= b.duration ? a : b);
  const picture = chart({name: title, x: runAxis(timelines), y: isRate ? linearAxis(values, unit) : latencyAxis(values, unit), height: 180, draw(plot) {
    for (const s of series) {
      /** @type {[number, Maybe][]} */
      const points = s.steps.map(step => [(step.from + step.to) / 2, s.value(step)]);
      if (isRate && !comparing) drawArea(plot, points, s.style);
      drawLine(plot, points, s.style);
    }
    for (const {from, to} of longest.steps) {
      const middle = (from + to) / 2;
      const lines = () => series.map(s => {
        const step = s.steps.find(step => step.from <= middle && middle < step.to);
        return `${s.name}: ${(isRate ? figure : duration)(step && s.value(step))}`;
      });
      const when = () => comparing || longest.duration < 6e4 ? elapsed(from) : `${timestamp(longest.start_unix_ms + from).slice(0, 19)} UTC`;
      plot.spots.push({x: plot.x(middle), describe: () => [when(), ...lines()], open: () => choose(from)});
    }
  }});
  /** @type {Key[]} */
  const keys = measures.map((measure, m) => [`stroke ${comparing ? `ink ${strokes[m]}` : measure.style}`, measure.name]);
  return card(title, [...runKeys(), ...keys.length > 1 ? keys : []], picture);
}

/** @param {Plot} plot @param {[number, Maybe][]} points @param {string} style */
function drawArea(plot, points, style) {
  const top = points.map(([x, y]) => `${plot.x(x)},${plot.y(y ?? 0)}`);
  plot.add('polygon', {class: `area ${style}`, points: `${plot.x(points[0][0])},${plot.bottom} ${top.join(' ')} ${plot.x(points[points.length - 1][0])},${plot.bottom}`});
}

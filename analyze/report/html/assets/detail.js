// One request: its figures, its chunks on a time axis, and the evidence for its findings.

/** By the kinds of trace.go. @type {Key[]} */
const chunkKinds = [['cancelled', 'no output'], ['reasoning', 'reasoning'], ['tool', 'tool call'], ['first', 'text']];

/** @param {Listed} r */
function detailOf(r) {
  const {trace} = r;
  return [
    facts(r),
    r.error && el('pre', '', r.error),
    trace?.bytes ? chunksCard(r, trace) : el('p', 'empty', trace ? 'The input has no chunks for this request.' : 'Its chunks are left out, to keep this file small.'),
    (r.findings ?? []).map(id => findingDetail(checkNamed(id), trace?.evidence?.find(e => e.check === id))),
    trace?.passages?.map(({name, text}) => el('div', '', el('h3', '', name), el('pre', '', text))),
    el('p', 'note', !page.text && 'Prompts, output and messages that may quote them are left out; --text puts them in. ', r.show && 'For every byte:'),
    r.show && copyable(r.show),
  ];
}

/** @param {Listed} r */
function facts(r) {
  const figures = {
    Result: el('span', `state ${r.result}`, r.cause ?? r.result),
    TTFB: duration(r.ttfb),
    TTFT: duration(r.ttft),
    'First audio': r.ttfa != null && duration(r.ttfa),
    'Ran dry': r.dry != null && duration(r.dry),
    TPOT: duration(r.tpot),
    E2E: duration(r.e2e),
    'Tokens in': figure(r.input),
    'Tokens out': figure(r.output),
    Cost: r.cost != null && dollars(r.cost),
  };
  const others = {
    file: r.file === '-' ? 'standard input' : r.file,
    started: r.start != null && `${timestamp(r.start)} UTC`,
    model: r.model,
    'asked for': r.requested_model !== r.model && r.requested_model,
    dialect: r.dialect,
    'finish reason': r.finish,
    'tokens from': r.token_source,
    'cached tokens': r.cached != null && figure(r.cached),
    conversation: r.conversation && listLink(`${r.conversation}, turn ${r.turn}`, equals('conversation', r.conversation), r.run),
    'cache break': r.cache_break && `${r.cache_break}${r.cache_break_at ? ` at ${r.cache_break_at}` : ''}, ${counted(r.lost_tokens ?? 0, 'token')} lost`,
    'claimed prefill': r.prefill != null && duration(r.prefill),
    'claimed total': r.total != null && duration(r.total),
    'request id': r.request_id,
    'response id': r.response_id,
    labels: r.labels?.join(', '),
  };
  /** @param {Record<string, Child>} values */
  const pairs = values => Object.entries(values).map(([name, value]) => value && el('div', '', el('dt', '', name), el('dd', '', value)));
  return [el('dl', 'stats', pairs(figures)), el('dl', 'facts', pairs(others))];
}

/** @param {Listed} r @param {Trace} trace */
function chunksCard(r, trace) {
  const {gaps, bytes = [], pauses = []} = trace;
  let time = 0, total = 0;
  const marks = bytes.map((size, i) => ({at: time += gaps ? gaps[i] / 1000 : 1, total: total += size, size, kind: chunkKinds[Number(trace.kinds[i])]}));
  const x = gaps ? elapsedAxis(1.01 * Math.max(time, r.e2e ?? 0), 'time since the request’s start') : linearAxis([time], 'chunk (the input has no times)');
  const joined = trace.chunks > marks.length;
  const y = linearAxis([1.15 * total], 'bytes received');
  y.min = -0.14 * y.max; // a strip for the chunks' ticks
  const picture = chart({name: 'Chunks over time', x, y, height: 240, draw(plot) {
    if (r.ttft != null) drawSpan(plot, 0, r.ttft, 'waiting', `TTFT ${duration(r.ttft)}`);
    else if (gaps && r.e2e && r.result !== 'ok') drawSpan(plot, 0, r.e2e, 'waiting', `no output in ${duration(r.e2e)}`);
    for (const [from, to] of pauses) drawSpan(plot, from, to, 'warning', `silent for ${duration(to - from)}`);
    plot.add('path', {class: 'line ink', d: `M${plot.left},${plot.y(0)}${marks.map(m => `H${plot.x(m.at)}V${plot.y(m.total)}`).join('')}`});
    marks.forEach((m, i) => {
      const at = plot.x(m.at);
      plot.add('line', {class: `tick ${m.kind[0]}`, x1: at, x2: at, y1: plot.bottom - 16, y2: plot.bottom - 4});
      plot.spots.push({x: at, describe: () => [joined ? 'Several chunks' : `Chunk ${i + 1}`, `${counted(m.size, 'byte')}, ${m.kind[1]}`,
        gaps ? `at ${duration(m.at)}, after ${duration(gaps[i] / 1000)}` : '']});
    });
    drawFindings(plot, trace.evidence ?? []);
  }});
  const keys = chunkKinds.filter(kind => marks.some(m => m.kind === kind));
  return card(counted(trace.chunks, 'chunk'), keys, picture, joined && 'Neighbouring chunks are drawn as one.');
}

/** @param {Plot} plot @param {number} from @param {number} to @param {string} style @param {string} label */
function drawSpan(plot, from, to, style, label) {
  const x = plot.x(from), width = plot.x(to) - x;
  plot.add('rect', {class: `span ${style}`, x, width, y: plot.top, height: plot.bottom - plot.top});
  if (width > 6.2 * label.length) plot.add('text', {class: 'middle label', x: x + width / 2, y: plot.y(0) - 8}, label);
}

/** @param {Plot} plot @param {Evidence[]} evidence */
function drawFindings(plot, evidence) {
  evidence.filter(e => e.time != null).forEach((e, i) => {
    const x = plot.x(e.time ?? 0), y = plot.top + 12 + 15 * i, {level} = checkNamed(e.check), fits = x + 7 * e.check.length < plot.right;
    plot.add('line', {class: `flag ${level}`, x1: x, x2: x, y1: y - 11, y2: plot.bottom});
    plot.add('text', {class: `flag ${level} ${fits ? '' : 'end'}`, x: x + (fits ? 5 : -5), y}, e.check);
  });
}

/** @param {Check} check @param {Evidence} [evidence] */
function findingDetail(check, evidence) {
  const where = [evidence?.event != null && `event ${evidence.event}`, evidence?.time != null && `at ${duration(evidence.time)}`].filter(Boolean);
  return el('div', 'finding',
    el('details', '', el('summary', '', el('span', `pill ${check.level}`, check.level), el('b', '', check.id), ' ',
      evidence?.message ?? check.summary, where.length && el('span', 'soft', ` (${where.join(', ')})`)), advice(check)),
    evidence?.excerpt && el('pre', '', evidence.excerpt),
    evidence?.pieces && piecesList(evidence.pieces, evidence.piece_count ?? 0));
}

/** Pieces as text if the page has it, and otherwise as bars of their length. @param {Piece[]} pieces @param {number} count */
function piecesList(pieces, count) {
  const longest = Math.max(...pieces.map(p => p.repeated + p.fresh));
  /** @param {'mark' | 'ins'} tag @param {number} bytes @param {string} [text] */
  const part = (tag, bytes, text) => {
    const element = el(tag, '', text);
    if (!page.text) element.style.width = `${100 * bytes / longest}%`;
    return bytes > 0 && element;
  };
  return el('div', `pieces ${page.text ? '' : 'lengths'}`,
    el('div', 'controls', el('span', 'soft', `Pieces ${pieces[0].number} to ${pieces[pieces.length - 1].number} of ${whole.format(count)}`),
      legend([['warning', 'sent before'], ['first', 'new']])),
    el('ol', '', pieces.map(p => el('li', '', el('span', 'soft', String(p.number)),
      el('span', 'piece', part('mark', p.repeated, p.repeated_text), part('ins', p.fresh, p.fresh_text)),
      el('span', 'soft', `${figure(p.repeated)} + ${figure(p.fresh)} bytes`)))));
}

// Uses the reports that report_test.go wrote, as a reader would.
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {after, test} from 'node:test';
import {pathToFileURL} from 'node:url';
import {launch, painted} from './chromium.mjs';

const [folder, markup, counts] = process.argv.slice(2);
const summary = JSON.parse(readFileSync(`${folder}/run.json`, 'utf8'));
const browser = await launch();
after(() => browser.close());

/** A test of one page, which must also log nothing, request nothing and show no broken number. */
function using(file, name, use, options = {}) {
  test(`${file}: ${name}`, async () => {
    const page = await browser.newPage(options), url = pathToFileURL(`${folder}/${file}.html`).href, trouble = [];
    page.setDefaultTimeout(60_000);
    page.on('console', message => trouble.push(message.text()));
    page.on('pageerror', error => trouble.push(error.stack));
    page.on('request', request => request.url().split('#')[0] === url || trouble.push(request.url()));
    await page.goto(url);
    await painted(page);
    assert.deepEqual(trouble, []);
    await use(page);
    assert.equal(await page.locator('main').evaluate(brokenNumber), undefined);
    assert.deepEqual(trouble, []);
    await page.close();
  });
}

/** Runs in the page. One check and its fixture are about NaN, so what is quoted from them is left aside. */
function brokenNumber(element) {
  const copy = element.cloneNode(true);
  copy.querySelectorAll('pre, code, .finding, .advice').forEach(quote => quote.remove());
  return copy.innerHTML.match(/.{0,80}(\bNaN\b|undefined|Infinity|∞|\[object).{0,20}/)?.[0];
}

const column = async (page, n) => page.locator(`.requests tbody td:nth-child(${n})`).allTextContents();
const number = text => Number(text.replaceAll(',', ''));

using('run', 'the headlines are the summary’s, and every chart is drawn', async page => {
  assert.match(await page.innerText('.verdict'), new RegExp(`${summary.requests.failed} of 1,200.requests failed`));
  assert.match(await page.innerText('[data-latency=tpot] .big'), new RegExp(`^${Math.round(summary.tpot_ms.p50)}\\sms`));
  assert.match(await page.innerText('#speed'), /the server’s usage.*within TTFT 500\sms.*Claimed median/s);
  for (const name of ['Distribution of TTFT', 'Distribution of TPOT', 'Distribution of ITL', 'TTFT against throughput', 'TTFT against prompt length',
    'Claimed prefill', 'Requests finished', 'Concurrency', 'Time to first token', 'Waterfall']) {
    assert.ok(await page.locator(`.chart[aria-label^="${name}"] :is(rect, circle, path)`).count(), name);
  }
});

using('sweep', 'stages are listed and plotted', async page => {
  assert.match(await page.innerText('.stage-verdict'), /saturat/);
  assert.match(await page.innerText('#speed'), /Not in these latencies.*Offered\/s.*Achieved\/s/s);
  assert.ok(await page.locator('.chart[aria-label^="E2E against throughput"] circle').count() >= 4);
});

using('stated', 'a summary is shown as stated', async page => {
  assert.match(await page.innerText('.verdict'), /only a summary.*2.requests failed/);
  assert.match(await page.innerText('#speed'), /As stated.*321.*--save-detailed/s);
});

using('run', 'findings lead to examples', async page => {
  await page.click('[data-tag="finding:stall"] >> text=Example');
  await page.waitForSelector('dialog text.flag:text("stall")');
  assert.match(await page.textContent('dialog .chart'), /silent for 1\d/);
  await page.keyboard.press('Escape');
  await page.click('[data-tag="finding:cumulative-text"] >> text=List');
  assert.equal((await column(page, 1)).length, summary.findings['cumulative-text']);
  await page.click('.requests tbody tr >> nth=0');
  assert.ok(await page.locator('dialog .pieces mark').count() > 3);
  assert.doesNotMatch(await page.innerText('dialog'), /boats|harbour/);
});

using('run', 'the table sorts, filters and turns pages', async page => {
  await page.selectOption('select', 'result:ok');
  await page.click('th >> text=E2E ms');
  const times = (await column(page, 8)).map(number);
  assert.deepEqual(times, times.toSorted((a, b) => b - a));
  assert.equal(times[0], Math.round(summary.e2e_ms.max));
  await page.click('#requests >> text=Next');
  assert.ok(number((await column(page, 8))[0]) <= times.at(-1));
  await page.selectOption('select', 'all');
  await page.fill('[type=search]', 'REQ-0000007 made-up');
  assert.deepEqual(await column(page, 1), ['req-0000007']);
});

using('run', 'the keyboard reaches requests through charts and the table', async page => {
  for (const start of ['.chart[aria-label^=Waterfall]', '.requests td button >> nth=0']) {
    await page.focus(start);
    if (start.includes('chart')) await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    assert.match(await page.innerText('dialog[open] h2'), /^req-\d+$/);
    await page.keyboard.press('Escape');
    assert.ok(await page.locator(start).evaluate(element => element === document.activeElement));
  }
  await page.focus('.chart[aria-label^=Concurrency]');
  await page.keyboard.press('Home');
  assert.match(await page.innerText('.chart[aria-label^=Concurrency] .tip'), /in flight: \d/);
  await page.keyboard.press('Enter');
  assert.equal(await page.inputValue('[type=range]'), '0');
});

using('compare', 'both runs are overlaid, in a dark and narrow window', async page => {
  assert.match(await page.innerText('.verdict >> nth=0'), /B is better: \w+ .*went from [\d.]+\s\S+ to [\d.]+\s/);
  assert.match(await page.innerText('tr:has-text("TPOT p50")'), /−\d\d\.\d%.*better/s);
  for (const side of ['first', 'second']) assert.ok(await page.locator(`[data-latency=ttft] rect.${side}`).count());
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), 'rgb(17, 19, 23)');
}, {viewport: {width: 360, height: 700}, colorScheme: 'dark'});

using('large', 'it says that its list is a selection', async page => {
  assert.match(await page.innerText('#requests .caveat'), /all 6,000.requests.*random 5,000/);
});

using('markup', 'text from a tape stays text', async page => {
  await page.click('.requests td button');
  for (const place of ['dialog h2', 'dialog pre >> nth=0', 'dialog .pieces mark >> nth=0', 'dialog .facts', '#heading', '.figures tbody th']) {
    assert.ok((await page.textContent(place)).includes(markup), place);
  }
  assert.deepEqual(await page.evaluate(() => [window.ran, document.scripts.length, document.images.length]), [undefined, 2, 0]);
});

using('fixtures', 'every request opens', async page => {
  await page.click('.requests td button >> nth=0');
  const dialogs = await page.evaluateHandle(async () => {
    const next = () => document.querySelectorAll('dialog button')[1], seen = document.createElement('div');
    for (;; next().click()) {
      await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
      seen.append(document.querySelector('dialog').cloneNode(true));
      if (next().ariaDisabled === 'true') return seen;
    }
  });
  assert.ok(await dialogs.evaluate(seen => seen.querySelectorAll('.chart svg').length) > 100);
  assert.equal(await dialogs.evaluate(brokenNumber), undefined);
});

using('incident', 'it leads with the episodes, and draws their streams', async page => {
  assert.equal(await page.getAttribute('section >> nth=0', 'id'), 'episodes');
  assert.match(await page.innerText('[data-cause=queueing]'), /Culprit: labels.tenant=nightly.*3 streams at a time/s);
  for (const bars of ['queueing] rect.waiting', 'queueing] rect.first', 'queueing] rect.blamed', 'server-pause] rect.warning']) {
    assert.ok(await page.locator(`[data-cause=${bars}`).count(), bars);
  }
  await page.focus('[data-cause=server-pause] .chart');
  await page.keyboard.press('ArrowDown');
  await page.keyboard.press('Enter');
  assert.match(await page.innerText('dialog[open] h2'), /^33th/);
});

const phone = {viewport: {width: 360, height: 700}};
const status = page => page.innerText('#requests [role=status]');
const isFocused = (page, selector) => page.locator(selector).evaluate(element => element === document.activeElement);

using('run', 'the filter chooses what --where does, and says what is wrong with it', async page => {
  for (const [condition, count] of Object.entries(JSON.parse(counts))) {
    await page.fill('[type=search]', condition);
    assert.equal(number((await status(page)).match(/of (.*)/)?.[1] ?? '0'), count, condition);
  }
  for (const [condition, advice] of [['tfft>1', /no field “tfft”/], ['result=good', /never “good”/], ['ttft>soon', /not a number/]]) {
    await page.fill('[type=search]', condition);
    assert.match(await page.innerText('[role=alert]'), advice);
  }
});

for (const [size, options] of [['a wide window', {}], ['a phone', phone]]) {
  using('aliases', `one model’s failures can be picked by keyboard and sent to a colleague, in ${size}`, async page => {
    assert.deepEqual(await page.locator('[aria-label=Groups] tbody th').allTextContents(), ['large-v2', 'small-v2']);
    await page.press('#heading a:has-text("50 failed")', 'Enter');
    assert.match(await status(page), /of 50$/);
    assert.ok(await isFocused(page, '[type=search]'));
    await page.press('th >> text=E2E ms', 'Enter');
    await page.press('.requests td button >> nth=0', 'Enter');
    assert.equal(await page.innerText('dialog[open] h2'), 'e3');

    const colleague = await browser.newPage(options);
    await colleague.goto(page.url());
    assert.equal(await colleague.innerText('dialog[open] h2'), 'e3');
    assert.deepEqual(await column(colleague, 1), await column(page, 1));
    await colleague.close();

    await page.goBack();
    assert.equal(await page.locator('dialog[open]').count(), 0);
    await page.goBack();
    assert.equal(await page.locator('th[aria-sort]').count(), 0);
    await page.goBack();
    assert.match(await status(page), /of 119$/);
    await page.click('[aria-label=Groups] tbody tr:first-child td a');
    await page.click('nav >> text=Speed');
    assert.match(await status(page), /of 50$/);
    assert.match(page.url(), /where=/);
  }, options);
}

using('aliases', 'it states its filters, shows the biggest cause, and has the percentiles that were asked for', async page => {
  assert.match(await page.innerText('.chosen'), /--grep '?…'? --skip 1$/);
  assert.match(await page.innerText('.faults > .problems > li >> nth=0'), /truncated-stream.*40/s);
  assert.match(await page.textContent('#faults'), /no response/);
  assert.match(await page.innerText('[data-latency=ttft]'), /p99\.9/);
  assert.match((await column(page, 2))[0], /^2026-03-01 /);
});

using('aliases', 'a request’s view survives a double click, shades every stall, and gives its command', async page => {
  await page.fill('[type=search]', 'failure=truncated-stream');
  await page.dblclick('.requests td button >> nth=0');
  assert.equal(await page.innerText('dialog[open] h2'), 'e21');
  await page.waitForSelector('dialog rect.span.warning');
  assert.equal(await page.locator('dialog rect.span.warning').count(), 9);
  assert.match(await page.innerText('dialog .facts'), /file\s.*aliases\.jsonl/);
  await page.click('dialog >> text=Copy');
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^tokentape show \S+ e21 --dialect openai-chat$/);
  await page.focus('dialog >> text=Next');
  for (let turns = 0; turns < 21; turns++) await page.keyboard.press('Enter');
  await page.keyboard.press('Escape');
  assert.ok(await isFocused(page, '.requests td button:text-is("e63")'));
  await page.keyboard.press('Enter');
  await page.mouse.click(2, 2);
  assert.equal(await page.locator('dialog[open]').count(), 0);
}, {permissions: ['clipboard-read', 'clipboard-write']});

using('agents', 'cache breaks and conversations lead to their requests', async page => {
  assert.match(await page.innerText('#caching'), /\$0\.19.*62\.2%.*17,730.*system-changed.*e014/s);
  await page.click('#caching a:text("system-changed")');
  assert.deepEqual(await column(page, 1), ['e038']);
  await page.click('.requests td button');
  await page.click('dialog a:has-text("turn 4")');
  assert.match(await status(page), /of 5$/);
  assert.doesNotMatch(await page.content(), /candle market/);
});

using('tools', 'other tools’ figures stand beside ours', async page => {
  assert.match(await page.innerText('[aria-label=Definitions]'), /tokentape.*vllm.*guidellm.*TPOT p50/s);
});

using('tool', 'it says whose figures they are', async page => {
  assert.match(await page.innerText('#heading'), /as vllm [\d.]+ would measure/);
});

/** Runs in the page. It lists what sticks out, the axis labels that overlap, and the texts with less contrast than WCAG's 4.5. */
function eyesores() {
  const found = [];
  if (document.documentElement.scrollWidth > innerWidth) found.push('the page is too wide');
  for (const pill of document.querySelectorAll('.changes .pill')) {
    if (pill.getBoundingClientRect().right > innerWidth) found.push(`out of view: ${pill.textContent}`);
  }
  for (const chart of document.querySelectorAll('.chart')) {
    const boxes = [...chart.querySelectorAll('.tick-label, .title')].map(label => [label.textContent, label.getBoundingClientRect()]);
    boxes.forEach(([text, a], i) => boxes.slice(i + 1).forEach(([other, b]) => {
      if (a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom) found.push(`${text} overlaps ${other}`);
    }));
  }
  const canvas = document.createElement('canvas').getContext('2d', {willReadFrequently: true});
  const luminance = layers => {
    for (const colour of layers) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(v => v / 255).map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  for (const element of document.querySelectorAll('nav *, main *')) {
    if (![...element.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim()) || !element.checkVisibility()) continue;
    const behind = [];
    for (let layer = element; layer; layer = layer.parentElement) behind.unshift(getComputedStyle(layer).backgroundColor);
    const style = getComputedStyle(element);
    const both = [luminance(behind), luminance([...behind, element instanceof SVGElement ? style.fill : style.color])];
    if (Math.max(...both) / Math.min(...both) < 4.5) found.push(`faint: ${element.tagName} ${element.getAttribute('class')}`);
  }
  return [...new Set(found)];
}

for (const file of ['run', 'compare', 'broken', 'aliases', 'agents', 'incident', 'sweep']) {
  using(file, 'it is legible, light and dark, wide and on a phone', async page => {
    for (const [colorScheme, width] of [['light', 1280], ['light', 360], ['dark', 700]]) {
      await page.emulateMedia({colorScheme});
      await page.setViewportSize({width, height: 700});
      await painted(page);
      assert.deepEqual(await page.evaluate(eyesores), [], `${colorScheme}, ${width} wide`);
      if (process.env.SCREENSHOTS) await page.screenshot({path: `${process.env.SCREENSHOTS}/${file}-${width}.png`, fullPage: true});
    }
  });
}

using('untimed', 'it says what the input lacks', async page => {
  assert.match(await page.innerText('#speed'), /the input has no times/);
});

using('empty', 'it says that there is nothing', async page => {
  assert.match(await page.innerText('.verdict'), /no requests/);
});

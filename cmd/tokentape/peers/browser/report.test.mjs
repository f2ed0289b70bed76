// Uses the reports that report_test.go wrote, as a reader would.
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {after, test} from 'node:test';
import {pathToFileURL} from 'node:url';
import {launch, painted} from './chromium.mjs';

const [folder, markup] = process.argv.slice(2);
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
    page.on('request', request => request.url() === url || trouble.push(request.url()));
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
  assert.match(await page.innerText('.verdict >> nth=0'), /B is .*better/);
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

using('untimed', 'it says what the input lacks', async page => {
  assert.match(await page.innerText('#speed'), /the input has no times/);
});

using('empty', 'it says that there is nothing', async page => {
  assert.match(await page.innerText('.verdict'), /no requests/);
});

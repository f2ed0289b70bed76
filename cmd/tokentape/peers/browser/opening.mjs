// Prints the median of five times, in milliseconds, from navigating to a page until it is drawn.
import {pathToFileURL} from 'node:url';
import {launch, painted} from './chromium.mjs';

const browser = await launch();
const times = [];
while (times.length < 5) {
  const page = await browser.newPage();
  await page.goto(pathToFileURL(process.argv[2]).href);
  await painted(page);
  times.push(await page.evaluate(() => performance.now()));
  await page.close();
}
await browser.close();
console.log(times.sort((a, b) => a - b)[2]);

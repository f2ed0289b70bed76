import {execFileSync} from 'node:child_process';
import {createRequire} from 'node:module';

const {chromium} = createRequire(`${process.env.PEERS}/browser/`)('playwright-core');

/** Starts $CHROMIUM, or the chromium on the path, and keeps it off the network. */
export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], {encoding: 'utf8'}).trim(),
    chromiumSandbox: process.getuid?.() !== 0, // as root it does not start with one
    args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync'],
  });
}

/** Waits until all that has been asked for is on the screen. */
export function painted(page) {
  return page.evaluate(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))));
}

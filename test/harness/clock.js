import { AsyncLocalStorage } from 'node:async_hooks';

const current = new AsyncLocalStorage();
const now = Date.now.bind(Date);
const shifted = () => now() + (current.getStore()?.ahead ?? 0);

globalThis.Date = new Proxy(Date, {
  construct: (Real, given) => (given.length === 0 ? new Real(shifted()) : new Real(...given)),
  get: (Real, key) => (key === 'now' ? shifted : Real[key]),
});

/** A time of day that only the code run under it sees, so that runs side by side can each skip ahead. */
export class Clock {
  ahead = 0;

  skip(milliseconds) {
    this.ahead += milliseconds;
  }

  run(work) {
    return current.run(this, work);
  }
}

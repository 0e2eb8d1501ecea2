// Numbers and times as people read them.
import { h } from './dom.js';

const number = (options) => new Intl.NumberFormat('en-US', options).format;
const cents = number({ style: 'currency', currency: 'USD', signDisplay: 'negative' });
const fractions = number({ style: 'currency', currency: 'USD', maximumFractionDigits: 4, signDisplay: 'negative' });
const relative = new Intl.RelativeTimeFormat('en');

export const count = number({});
export const compact = number({ notation: 'compact', maximumFractionDigits: 1 });
export const percent = number({ style: 'percent', signDisplay: 'negative' });
export const dollars = (value) => (Math.abs(value) < 0.01 ? fractions : cents)(value);
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
export const words = (name) => name.replaceAll('_', ' ');
export const shortID = (id) => id.slice(0, 8);
export const day = (date) => new Date(date).toLocaleDateString('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' });

/** A time as its distance from the present, with the exact one as a tooltip. */
export function when(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  const unit = [['day', 86400], ['hour', 3600], ['minute', 60]].find(([, size]) => Math.abs(seconds) >= size);
  const near = seconds > 5 ? 'within a minute' : 'just now';
  return h('time', { datetime: time, title: new Date(time).toLocaleString() }, unit ? relative.format(Math.round(seconds / unit[1]), unit[0]) : near);
}

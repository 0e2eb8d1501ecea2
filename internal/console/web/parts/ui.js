// The pieces that every page is made of.
import { fill, h } from '../lib/dom.js';
import { gatewayURL } from '../lib/http.js';

export const brand = () => h('div.brand', {}, h('img', { src: 'console/logo.svg', alt: '', width: 28, height: 28 }), 'Pleat');
export const badge = (text, tone = 'quiet') => h('span.badge', { class: tone }, text);
export const notice = (tone, ...content) => h('p.notice', { class: tone }, content);
export const row = (...content) => h('div.row', {}, content);
export const soft = (text) => h('span.soft', {}, text);

const head = (heading, about, actions) => h('div.head', {}, h('div', {}, heading, about && h('p.soft', {}, about)), actions && row(actions));

export const page = (title, about, actions, ...content) =>
  h('div.stack', {}, head(h('h1', { tabindex: -1 }, title), about, actions), content);

/** A panel. Its top is null or {title, about, actions}. */
export const card = (top, ...content) =>
  h('section.card', { 'aria-label': top?.title }, top && head(h('h2', {}, top.title), top.about, top.actions), content);

export const empty = (title, help, ...more) => h('div.empty', {}, h('strong', {}, title), help && h('p.soft', {}, help), more);

/** The empty state of a page that needs traffic. */
export const noTraffic = (title) => empty(title, 'Point Claude Code at this gateway, and its conversations appear here.',
  h('pre', {}, `gateway connect ${gatewayURL}`));

/** Headline figures, each [label, figure, remark, tone]. */
export const stats = (...all) => h('dl.stats', {}, all.map(([label, figure, remark, tone]) =>
  h('div.card', { class: tone }, h('dt', {}, label), h('dd.figure', {}, figure), h('dd.soft', {}, remark))));

let toastTimer;

export function toast(text, tone) {
  const place = fill(document.getElementById('toast'), h('p', { class: tone }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(place), tone ? 12_000 : 5000);
}

/** Runs an action once at a time. The control is not `disabled`, since that would drop the focus. */
export async function busy(control, action, fail) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = 'true';
  try {
    await action();
  } catch (error) {
    fail(error);
  } finally {
    control.ariaDisabled = null;
  }
}

/** A button whose action may be asynchronous, and may throw. */
export function button(label, action, attributes) {
  const onclick = () => busy(control, action, (error) => toast(error.message, 'bad'));
  const control = h('button.button', { type: 'button', onclick, ...attributes }, label);
  return control;
}

export const failure = (error, retry) =>
  h('div', { role: 'alert' }, empty(error.status === 404 ? 'Not found' : 'This did not load', error.message, button('Try again', retry)));

/**
 * A part of a page that loads by itself. draw(reload) returns its content. A reload keeps the old
 * content until the new is ready, and keeps the keyboard's place.
 */
export function region(draw) {
  const place = h('div.region', { tabindex: -1 }, h('div.skeleton', {}, h('span.unseen', {}, 'Loading')));
  let latest = 0;
  async function reload() {
    const mine = ++latest;
    place.ariaBusy = 'true';
    const content = await draw(reload).catch((error) => failure(error, reload));
    if (mine !== latest) return;
    const controls = () => [...place.querySelectorAll('a, button, input, select')];
    const focused = controls().indexOf(document.activeElement);
    const scrolled = [...place.querySelectorAll('.scroll')].map((box) => [box.scrollLeft, box.scrollTop]);
    fill(place, content).ariaBusy = null;
    place.querySelectorAll('.scroll').forEach((box, i) => box.scrollTo(...scrolled[i] ?? [0, 0]));
    if (focused >= 0) (controls()[focused] ?? place).focus({ preventScroll: true });
  }
  reload();
  return Object.assign(place, { reload });
}

/** Has the browser save a file. */
export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h('a', { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

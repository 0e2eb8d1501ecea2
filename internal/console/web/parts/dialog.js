// Modal dialogs. The browser keeps the focus inside, closes them on Escape and returns the focus.
import { h } from '../lib/dom.js';
import { form } from './form.js';
import { button, row } from './ui.js';

/** Opens a dialog with what draw(close) returns. */
export function dialog(title, about, draw, kind) {
  const box = h('dialog', { class: kind, 'aria-label': title, onclose: () => box.remove() },
    h('div.stack', {}, h('h2', {}, title), about && h('p.soft', {}, about), draw(() => box.close())));
  document.body.append(box);
  box.showModal();
}

/** Asks for some fields, and calls submit(values, changed). Once that has worked, it closes and calls done(result). */
export function ask({ title, about, fields = [], label, tone, submit, done }) {
  dialog(title, about, (close) => form(fields, label, async (...values) => {
    const result = await submit(...values);
    close();
    await done(result);
  }, { tone, beside: button('Cancel', close, { autofocus: !fields.length }) }));
}

/** A button for what cannot be undone, which asks first. */
export const dangerButton = (label, title, about, submit, done) =>
  button(label, () => ask({ title, about, label, tone: 'bad', submit, done }), { class: 'bad' });

/** Shows a secret that the API gives only once. */
export function showSecret(title, about, secret) {
  const text = h('pre', {}, secret);
  const copy = button('Copy', async () => {
    getSelection().selectAllChildren(text);
    // A page on plain http has no clipboard.
    const copied = await navigator.clipboard?.writeText(secret).then(() => true, () => false);
    copy.textContent = copied ? 'Copied' : 'Selected: press Ctrl+C or ⌘C';
  }, { class: 'primary', 'aria-live': 'polite' });
  dialog(title, `${about} It is shown only once.`, (close) => [text, row(copy, button('Done', close))]);
}

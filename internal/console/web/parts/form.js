import { address, fill, h } from '../lib/dom.js';
import { busy, notice, row } from './ui.js';

let fields = 0;

/** A labelled input, or a select if `options` lists [value, text] pairs. */
export function field(name, label, { help, options, value = '', ...attributes } = {}) {
  const id = `field-${++fields}`;
  const common = { id, name, 'aria-describedby': help && `${id}-help`, ...attributes };
  const control = options
    ? h('select', common, options.map(([v, text]) => h('option', { value: String(v), selected: String(v) === String(value) }, text)))
    : h('input', { value, autocomplete: 'off', autocapitalize: 'none', spellcheck: 'false', ...common });
  return h('div.field', {}, h('label', { for: id }, label), control, help && h('p.soft', { id: `${id}-help` }, help));
}

export const numberField = (name, label, more) => field(name, label, { type: 'number', min: 0, ...more });
export const secretField = (name, label, more) => field(name, label, { type: 'password', required: true, ...more });

/** A form's values by name: text is trimmed, and a number field gives a number, or null if empty. */
function read(element) {
  return Object.fromEntries([...element.querySelectorAll('[name]')].map(({ name, type, value }) => {
    if (type !== 'number') return [name, value.trim()];
    return [name, value === '' ? null : Number(value)];
  }));
}

/**
 * A form that calls submit(values, changed), where `changed` has only what the user edited. If that
 * throws, the form shows why and keeps what was typed.
 */
export function form(content, label, submit, { beside, tone = '' } = {}) {
  const problem = h('div', { role: 'alert', hidden: true });
  const send = h('button.button.primary', { class: tone }, label);
  const element = h('form.stack', {}, content.length > 0 && h('div.fields', {}, content), problem, row(send, beside));
  const before = read(element);
  element.addEventListener('submit', (event) => {
    event.preventDefault();
    problem.hidden = true;
    const values = read(element);
    const changed = Object.fromEntries(Object.entries(values).filter(([name, value]) => value !== before[name]));
    busy(send, () => submit(values, changed), (error) => {
      fill(problem, notice('bad', error.message)).hidden = false;
      // The API's messages start with the field at fault.
      element.elements.namedItem(error.message.match(/^\w*/)[0])?.focus();
    });
  });
  return element;
}

/** Fields in a row, which call submit(values). */
export function inlineForm(content, label, submit) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(read(event.target));
  };
  return h('form.row.filters', { role: 'search', onsubmit }, content, h('button.button', {}, label));
}

/** Filters that live in the address of a page. Each is [name, label, attributes]. */
export const filters = (pageName, query, all) => inlineForm(
  all.map(([name, label, more]) => field(name, label, { value: query.get(name) ?? '', ...more })),
  'Filter', (values) => { location.hash = address([pageName], values); });

import { h } from '../lib/dom.js';
import { button, region, row } from './ui.js';

const rows = (columns, items) => items.map((item) =>
  h('tr', {}, columns.map(([heading, cell, kind]) => h('td', { class: kind, 'data-heading': heading || null }, cell(item)))));

/** A table. A column is [heading, cell(item), class]; one with no heading holds actions. */
export function table(label, columns, items) {
  return h('div.scroll', { tabindex: 0, role: 'group', 'aria-label': label },
    h('table', { class: columns.length > 3 && 'broad' },
      h('thead', {}, h('tr', {}, columns.map(([heading, , kind]) =>
        h('th', { scope: 'col', class: kind }, heading || h('span.unseen', {}, 'Actions'))))),
      h('tbody', {}, rows(columns, items))));
}

/** A region with a table of a paged list. get(query) fetches a page, whose items are in `field`. */
export function pagedTable({ label, get, field, columns, none, limit = 50 }) {
  return region(async () => {
    let last = await get({ limit });
    if (!last[field].length) return none;
    const shown = table(label, columns, last[field]);
    const more = row(button('Show more', async () => {
      last = await get({ limit, cursor: last.next_cursor });
      shown.querySelector('tbody').append(...rows(columns, last[field]));
      if (last.next_cursor) return;
      more.remove();
      shown.focus({ preventScroll: true });
    }));
    return [shown, last.next_cursor && more];
  });
}

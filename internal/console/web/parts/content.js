// What only a thread's readers see: folds, their detail, and search.
import { api } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { compact, count, percent, plural } from '../lib/format.js';
import { dialog } from './dialog.js';
import { field, inlineForm } from './form.js';
import { table } from './table.js';
import { badge, button, card, download, empty, region, row, soft } from './ui.js';

/** Laying out more characters than this stalls a browser. */
const shownAtMost = 300_000;

/** Opens the exact text of a fold or a turn. */
export function showDetail(thread, fold, title = `Fold ${fold}`) {
  dialog(title, '', (close) => [
    region(async () => {
      const { text } = await api.get`threads/${thread}/folds/${fold}`();
      return [
        h('pre', { tabindex: 0 }, text.slice(0, shownAtMost)),
        text.length > shownAtMost && row(soft(`These are the first ${count(shownAtMost)} characters.`),
          button('Download all', () => download(`${fold}.txt`, new Blob([text])))),
      ];
    }),
    row(button('Close', close)),
  ], 'wide');
}

const openButton = (thread, fold) => button('Open', () => showDetail(thread, fold), { 'aria-label': `Open fold ${fold}` });

export function foldsCard(thread) {
  return card({ title: 'Folds', about: 'Only the owner, and those with whom they share, can read these.' }, h('div.tall', {}, region(async () => {
    const { folds } = await api.get`threads/${thread}/folds`();
    if (!folds.length) return empty('Nothing is folded yet', 'Folds appear once old tool work is cut from the prompt.');
    return table('Folds', [
      ['Turn', (f) => f.turn],
      ['Summary', (f) => [h('div.clamp', {}, f.summary), h('div.clamp.soft', {}, f.files.join(', '))], 'wrap'],
      ['State', (f) => badge(f.state, f.state)],
      ['Tokens', (f) => compact(f.tokens), 'number'],
      ['Relevance', (f) => percent(f.relevance), 'number'],
      ['', (f) => openButton(thread, f.id), 'number'],
    ], folds);
  })));
}

export function searchCard(thread) {
  const results = h('div', { 'aria-live': 'polite' });
  const search = ({ q }) => fill(results, region(async () => {
    const { excerpts } = await api.get`threads/${thread}/search`({ q });
    if (!excerpts.length) return empty('No match', 'Try a file name, an identifier or words from an error.');
    return [soft(plural(excerpts.length, 'excerpt')), excerpts.map((e) =>
      h('div.excerpt', {}, h('div.head', {}, soft(e.source), openButton(thread, e.fold)), h('pre', {}, e.text)))];
  }));
  return card({ title: 'Search' },
    inlineForm(field('q', 'Words to find in this thread', { type: 'search', required: true, maxlength: 500 }), 'Search', search), results);
}

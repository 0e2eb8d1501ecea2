import { api } from '../lib/api.js';
import { address, h, link } from '../lib/dom.js';
import { compact, count, day, dollars, percent, plural, shortID } from '../lib/format.js';
import { chart, meter } from '../parts/chart.js';
import { pagedTable } from '../parts/table.js';
import { button, card, download, empty, noTraffic, notice, page, region, row, soft, stats } from '../parts/ui.js';

const periods = [['7d', '7 days'], ['30d', '30 days'], ['90d', '90 days']];

function headline({ dollars: spent, saved, cache_hit_rate: hits, calls, failed_calls: failed, tokens }) {
  return stats(
    ['Spend', dollars(spent), `${dollars(spent + saved)} without folding`],
    ['Saved, estimated', dollars(saved), `${percent(saved / (spent + saved) || 0)} of the bill`, saved > 0 ? 'good' : null],
    ['Cache hit rate', percent(hits), `${compact(tokens.cache_read)} tokens read`],
    ['Calls', count(calls), failed ? `${count(failed)} failed` : 'None failed']);
}

function daily({ from, to, rows, total }) {
  const days = [];
  for (let t = Date.parse(from); t <= Date.parse(to); t += 86_400_000) days.push(new Date(t).toISOString().slice(0, 10));
  const series = (name, tone, key, gap) => ({ name, tone, values: days.map((d) => rows.find((r) => r.group === d)?.[key] ?? gap) });
  const common = { across: 'Day', labels: days.map(day) };
  return h('div.pair', {},
    card({ title: 'Spend and savings' }, chart({
      ...common, stacked: true, format: dollars, summary: `By day: ${dollars(total.dollars)} spent and ${dollars(total.saved)} saved in all.`,
      series: [series('Spent', 'accent', 'dollars', 0), series('Saved', 'good', 'saved', 0)],
    })),
    card({ title: 'Cache hit rate' }, chart({
      ...common, format: percent, summary: `Cache hit rate by day: ${percent(total.cache_hit_rate)} in all.`,
      series: [series('Prompt tokens read from the cache', 'accent', 'cache_hit_rate', null)],
    })));
}

function breakdown(by, heading, filter, total) {
  const name = ({ group, user }) => (by === 'thread'
    ? row(link(['threads', group], h('code', {}, shortID(group))), soft(user))
    : link(['overview'], group, { ...filter, [by]: group }));
  const title = `By ${by}`;
  return card({ title }, pagedTable({
    label: title, get: (query) => api.get`usage`({ ...filter, by, ...query }), field: 'rows', limit: 10, none: soft('Nothing in this period.'),
    columns: [
      [heading, (r) => (r.group ? name(r) : soft('None'))],
      ['Spend', (r) => row(dollars(r.dollars), meter(r.dollars / total.dollars)), 'number'],
      ['Saved', (r) => dollars(r.saved), 'number'],
      ['Cache', (r) => percent(r.cache_hit_rate), 'number'],
    ],
  }));
}

export function overviewPage({ me, admin, query }) {
  const filter = { period: query.get('period') ?? '7d', user: query.get('user'), model: query.get('model') };
  const narrowed = [filter.user, filter.model].filter(Boolean).join(' on ');
  const actions = [
    h('nav.segments', { 'aria-label': 'Period' }, periods.map(([period, text]) =>
      h('a', { href: address(['overview'], { ...filter, period }), 'aria-current': period === filter.period && 'true' }, text))),
    button('Download CSV', async () => download('pleat-usage.csv', await api.get`usage.csv`(filter))),
  ];
  return page('Overview', `What ${admin ? 'your team' : 'you'} spent, and what folding saved. Days are in UTC.`, actions,
    me.key === 'none' && notice('warn', 'Your requests have no upstream key. ', link([admin ? 'keys' : 'account'], 'Add one'), '.'),
    narrowed && notice('accent', `Only ${narrowed}. `, link(['overview'], 'Show all', { period: filter.period })),
    region(async () => {
      const report = await api.get`usage`({ ...filter, limit: 1000 });
      const { total } = report;
      if (!total.calls) return card(null, narrowed ? empty('No calls match', 'Try a longer period.') : noTraffic('No calls in this period'));
      return [
        headline(total),
        total.would_save > 0 && notice('good', `Mode auto would have saved about ${dollars(total.would_save)} on the calls that were only observed.`),
        total.unpriced_calls > 0 && notice('warn', `The price for unknown models applied to ${plural(total.unpriced_calls, 'call')}.`),
        daily(report),
        h('div.pair', {}, admin && breakdown('user', 'User', filter, total), breakdown('model', 'Model', filter, total)),
        breakdown('thread', 'Thread', filter, total),
      ];
    }));
}

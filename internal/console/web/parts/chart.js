// Charts in SVG. Positions are percentages, so marks stretch with the page and text keeps its size.
import { h, svg } from '../lib/dom.js';
import { table } from './table.js';

export const share = (fraction) => `${(fraction * 100).toFixed(3)}%`;

/** Names colours; each entry is [text, tone]. */
export const legend = (entries) => h('div.legend', {}, entries.map(([text, tone]) => h('span.key', { class: tone }, text)));

/** A small bar beside a figure that says the same. */
export const meter = (fraction, tone = 'accent') => svg('svg.meter', { class: tone, 'aria-hidden': 'true' },
  svg('rect.mark', { width: share(Math.min(1, Math.max(0, fraction || 0))), height: '100%' }));

/** The top of an axis whose four steps are round numbers. */
function roundTop(most) {
  if (most <= 0) return 1;
  const unit = 10 ** Math.floor(Math.log10(most / 4));
  return 4 * unit * [1, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10].find((step) => 4 * unit * step >= most);
}

function bars(series, n, top) {
  const width = Math.min(0.7 / n, 0.09);
  return Array.from({ length: n }, (_, i) => {
    let base = 0;
    return series.map(({ values, tone }) => {
      const height = Math.max(0, values[i]) / top;
      base += height;
      return svg('rect.mark.bar', { class: tone, x: share((i + 0.5) / n - width / 2), width: share(width), y: share(1 - base), height: share(height) });
    });
  });
}

function lines(series, n, top) {
  return series.map(({ values, tone }) => {
    const points = values.flatMap((value, i) => (value === null ? [] : [[(i + 0.5) / n, 1 - value / top]]));
    if (!points.length) return null;
    const d = `M${points.join('L')}`;
    return [
      svg('svg', { viewBox: '0 0 1 1', preserveAspectRatio: 'none', overflow: 'visible' },
        svg('path.area', { class: tone, d: `${d}V1H${points[0][0]}Z` }), svg('path.trace', { class: tone, d })),
      points.length <= 14 && points.map(([x, y]) => svg('circle.mark', { class: tone, cx: share(x), cy: share(y), r: 3 })),
    ];
  });
}

/**
 * Stacked bars or lines, with a summary for screen readers and the figures as a table. A series is
 * {name, tone, values}, with a value for each label; null is a gap.
 */
export function chart({ summary, across, labels, series, format, stacked }) {
  const n = labels.length;
  const at = (i) => series.map(({ values }) => Math.max(0, values[i]));
  const top = roundTop(Math.max(...labels.map((_, i) => (stacked ? at(i).reduce((a, b) => a + b) : Math.max(...at(i))))));
  const steps = [0, 0.25, 0.5, 0.75, 1];
  const figure = (value) => (value === null ? 'none' : format(value));
  const every = Math.ceil(n / 4);
  return h('figure.chart', {},
    legend(series.map(({ name, tone }) => [name, tone])),
    h('div.axes', { role: 'img', 'aria-label': summary },
      svg('svg', {}, steps.map((s) => svg('text', { x: '100%', dx: -8, y: share(1 - s), dy: 4, 'text-anchor': 'end' }, format(s * top)))),
      svg('svg', {},
        steps.map((s) => svg('line.rule', { x2: '100%', y1: share(s), y2: share(s) })),
        (stacked ? bars : lines)(series, n, top),
        labels.map((label, i) => [
          i % every === 0 && svg('text', { x: share((i + 0.5) / n), y: '100%', dy: 18, 'text-anchor': 'middle' }, label),
          svg('rect.probe', { x: share(i / n), width: share(1 / n), height: '100%' },
            svg('title', {}, [`${across}: ${label}`, ...series.map((s) => `${s.name}: ${figure(s.values[i])}`)].join('\n'))),
        ]))),
    h('details.tall', {}, h('summary', {}, 'Show as a table'),
      table(summary, [[across, (i) => labels[i]], ...series.map((s) => [s.name, (i) => figure(s.values[i]), 'number'])], [...labels.keys()])));
}

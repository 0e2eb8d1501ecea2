// The settings of one layer: the tenant, a user or a thread.
import { request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { field, form, numberField } from './form.js';
import { notice, region, toast } from './ui.js';

const modes = ['auto', 'observe', 'rolling', 'compact', 'off'].map((mode) => [mode, mode]);
const switches = [[true, 'on'], [false, 'off']];
const fraction = { max: 1, step: 'any' };

// Each is a heading or [name, label, help, attributes].
const layout = [
  ['mode', 'Mode', 'auto cuts when it pays. observe only estimates. compact cuts near the limit.', { options: modes }],
  ['mid_turn', 'Cut inside a turn', 'Before the limit forces it.'],
  ['archive', 'Keep messages', 'Once it is off, no layer below turns it on.'],
  'Near the limit',
  ['compact_at', 'Share of the window', 'At which every folding mode cuts, from 0 to 1.', fraction],
  ['client_compact_at', "Claude Code's own limit", 'Tokens at which it compacts by itself.'],
  ['keep_turns', 'Most folded turns', 'Older ones are dropped. 0 keeps all.'],
  'Mode rolling',
  ['keep', 'Turns kept whole', 'The running one counts.'],
  ['budget', 'Budget', 'Tokens of older turns that gather before a cut.'],
  ['turn_cap', 'Turn cap', 'Tokens above which a finished turn folds anyway.'],
  'Librarian',
  ['librarian', 'Librarian', "A small model scores the folds at each cut, under the user's key."],
  ['librarian_model', 'Model', ''],
  ['unfold_score', 'Score to unfold', 'From 0 to 1.', fraction],
  ['unfold_max', 'Most unfolded', 'Folds that it may bring back.'],
  ['unfold_share', 'Their share of the window', 'From 0 to 1.', fraction],
  ['unfold_tokens', 'Their most tokens', ''],
];

function control(settings, entry) {
  if (typeof entry === 'string') return h('h3', {}, entry);
  const [name, label, help, more = {}] = entry;
  const current = settings[name];
  const origin = settings.origins[name];
  const own = settings.overridden.includes(name) && origin !== 'paused';
  const value = own ? current : '';
  const options = typeof current === 'boolean' ? switches : more.options;
  const inherited = own ? 'Inherit' : `${options?.find(([v]) => v === current)?.[1] ?? current} (${origin})`;
  if (options) return field(name, label, { help, value, options: [['', inherited], ...options] });
  return (typeof current === 'number' ? numberField : field)(name, label, { help, value, placeholder: inherited, ...more });
}

/** A form for the settings at a path of the API. An empty field follows the layer above. */
export function settingsForm(path) {
  return region(async (reload) => {
    const settings = await request('GET', path);
    const typed = (name, value) => (typeof settings[name] === 'boolean' ? value === 'true' : value);
    return [
      settings.paused && notice('warn', 'An admin has paused folding for everybody, so the mode is off.'),
      form(layout.map((entry) => control(settings, entry)), 'Save settings', async (_, changed) => {
        await request('PUT', path, Object.fromEntries(Object.entries(changed).map(([name, v]) => [name, v === '' ? null : typed(name, v)])));
        await reload();
        toast('Settings saved.');
      }),
    ];
  });
}

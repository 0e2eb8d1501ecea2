import { api } from '../lib/api.js';
import { fill, h } from '../lib/dom.js';
import { when } from '../lib/format.js';
import { ask } from './dialog.js';
import { field, numberField, secretField } from './form.js';
import { badge, button, card, notice, region, row, soft } from './ui.js';

const providers = ['claude', 'cohere', 'voyage', 'jina', 'jev'].map((name) => [name, name]);

function choose(current, done) {
  const provider = field('provider', 'Provider', { options: providers, value: current.provider });
  // One provider's model and endpoint mean nothing to another.
  provider.addEventListener('change', ({ target: { form } }) => {
    form.elements.model.value = '';
    form.elements.endpoint.value = '';
  });
  ask({
    title: 'Choose a reranker', about: "It gets every member's prompts and excerpts. Members see this choice.", label: 'Save reranker', done,
    fields: [
      provider,
      field('model', 'Model', { value: current.model, placeholder: "The provider's default" }),
      field('endpoint', 'Endpoint', { value: current.endpoint, placeholder: "The provider's default" }),
      secretField('api_key', 'API key', { required: false, placeholder: current.has_key ? 'Keep the stored key' : 'None for claude' }),
      numberField('timeout_ms', 'Timeout in milliseconds', { value: current.timeout_ms }),
      numberField('candidates', 'Excerpts to order', { value: current.candidates }),
    ],
    submit(values) {
      const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value !== '' && value !== null));
      return api.put`reranker`(values.provider === current.provider ? given : { api_key: '', ...given });
    },
  });
}

function verdict({ ok, duration_ms: ms, order, error }) {
  if (!ok) return notice('bad', `The test failed after ${ms} ms: ${error}`);
  if (order[0] !== 2) return notice('warn', `It answered in ${ms} ms, but did not put the best excerpt first.`);
  return notice('good', `It works: the best excerpt came first, in ${ms} ms.`);
}

export function rerankerCard(admin) {
  return card({ title: 'Reranker', about: 'Reorders the excerpts that recall finds for a prompt.' }, region(async (reload) => {
    const current = await api.get`reranker`();
    const change = (label) => admin && button(label, () => choose(current, reload));
    if (current.provider === 'off') return h('div.head', {}, row(badge('off'), soft('Excerpts keep their keyword order.')), change('Choose a reranker'));
    const result = h('div', { role: 'status' });
    return [
      row(badge(current.provider, 'accent'), h('strong', {}, current.model)),
      h('p.soft', {}, `Prompts and excerpts go to ${current.endpoint ?? "the gateway's upstream"}. Chosen by ${current.updated_by} `, when(current.updated_at), '.'),
      admin && [row(
        button('Test', async () => fill(result, verdict(await api.post`reranker/test`())), { class: 'primary' }),
        change('Change'), button('Turn off', () => ask({
          title: 'Turn reranking off?', about: 'Its stored key is deleted.', label: 'Turn off', tone: 'bad', submit: () => api.delete`reranker`(), done: reload,
        }))), result],
    ];
  }));
}

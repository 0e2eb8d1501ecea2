import { api } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { plural } from '../lib/format.js';
import { ask } from './dialog.js';
import { numberField } from './form.js';
import { button, card, region } from './ui.js';

export function retentionCard(admin) {
  return card({ title: 'Retention' }, region(async (reload) => {
    const { idle_days: idle, archive_days: archive, call_days: calls, audit_days: audit } = await api.get`retention`();
    const edit = () => ask({
      title: 'Change retention', about: 'The next sweep deletes for good whatever is older. An empty field restores the default.', label: 'Save retention',
      fields: [
        numberField('idle_days', 'Days to keep an idle thread', { value: idle }), numberField('archive_days', 'Days to keep a message', { value: archive }),
        numberField('call_days', 'Days to keep a single call', { value: calls }), numberField('audit_days', 'Days to keep an audit row', { value: audit }),
      ],
      submit: (_, changed) => api.put`retention`(changed), done: reload,
    });
    return h('div.head', {},
      h('p.soft', {}, `A thread is deleted after ${plural(idle, 'day')} without a request, and an archived message after ${plural(archive, 'day')}. `,
        `Single calls are kept for ${plural(calls, 'day')}, and audit rows for ${plural(audit, 'day')}. Reports stay whole.`),
      admin && button('Change retention', edit));
  }));
}

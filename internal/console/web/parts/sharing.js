// Who may read a thread, for its owner.
import { api } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { dialog } from './dialog.js';
import { field, form } from './form.js';
import { badge, button, region, row } from './ui.js';

export function showSharing(id) {
  const shares = region(async (reload) => {
    const { tenant, teammates, marker } = await api.get`threads/${id}/shares`();
    const line = (who, control) => h('div.head', {}, h('div', {}, who), control);
    return [
      form([field('name', 'Teammate', { required: true })], 'Share', ({ name }) => api.put`threads/${id}/shares/teammates/${name}`().then(reload)),
      teammates.map((name) => line(name,
        button('Take back', () => api.delete`threads/${id}/shares/teammates/${name}`().then(reload), { 'aria-label': `Take back from ${name}` }))),
      line(['The whole team ', tenant && badge('may read', 'warn')],
        button(tenant ? 'Take back' : 'Share with all', () => api[tenant ? 'delete' : 'put']`threads/${id}/shares/tenant`().then(reload))),
      h('p.soft', {}, 'To continue the thread, a reader types this in a prompt:'), h('pre', {}, marker),
    ];
  });
  dialog('Share this thread', 'A reader sees all of its content.', (close) => [shares, row(button('Close', close))]);
}

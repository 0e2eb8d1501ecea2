import { api, path } from '../lib/api.js';
import { rerankerCard } from '../parts/reranker.js';
import { retentionCard } from '../parts/retention.js';
import { settingsForm } from '../parts/settings.js';
import { ssoCard } from '../parts/sso.js';
import { button, card, page, region } from '../parts/ui.js';

function teamCard() {
  const form = settingsForm('settings');
  const pause = region(async (reload) => {
    const { paused } = await api.get`settings`();
    return button(paused ? 'Resume folding' : 'Pause folding', async () => {
      await api.put`settings`({ paused: !paused });
      await Promise.all([reload(), form.reload()]);
    });
  });
  return card({ title: 'Folding', about: 'An empty field follows the default. Users and threads may choose their own.', actions: pause }, form);
}

export function settingsPage({ me, admin }) {
  return page('Settings', `How ${admin ? "your team's" : 'your'} conversations are folded.`, [],
    admin ? teamCard() : card({ title: 'Folding', about: "An empty field follows the team's setting." }, settingsForm(path`users/${me.name}/settings`)),
    rerankerCard(admin), retentionCard(admin), admin && ssoCard());
}

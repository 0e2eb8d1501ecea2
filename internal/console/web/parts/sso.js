import { api } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { badge, card, region, row, soft } from './ui.js';

export function ssoCard() {
  return card({ title: 'Single sign-on', about: 'Register this redirect URL with your identity provider. It belongs to this team alone.' }, region(async () => {
    const { enabled, issuer, redirect_url: redirect } = await api.get`sso`();
    return [
      h('pre', {}, redirect),
      enabled ? row(badge('on', 'accent'), soft(issuer)) : row(badge('off'), soft('Turn it on with “gateway sso set”.')),
    ];
  }));
}

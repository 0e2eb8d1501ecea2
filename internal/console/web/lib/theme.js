import { h } from './dom.js';

/** Applies the theme that the visitor chose. Without a choice, the system's holds. */
export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem('pleat.theme') ?? '';
}

/** Switches between light and dark. Going back to the system's theme forgets the choice. */
export function themeButton() {
  const toggle = () => {
    const other = matchMedia('(prefers-color-scheme: dark)').matches ? 'light' : 'dark';
    if (localStorage.getItem('pleat.theme') === other) localStorage.removeItem('pleat.theme');
    else localStorage.setItem('pleat.theme', other);
    applyTheme();
  };
  return h('button.button', { type: 'button', title: 'Switch between light and dark', onclick: toggle }, 'Theme');
}

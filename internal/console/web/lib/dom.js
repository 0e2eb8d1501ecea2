// The only way in which the console makes elements. Strings become text nodes, never markup.

function build(create, name, attributes, children) {
  const [tag, ...classes] = name.split('.');
  const element = create(tag);
  for (const [key, value] of Object.entries(attributes ?? {})) {
    if (key.startsWith('on')) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? '' : value);
  }
  if (classes.length) element.classList.add(...classes);
  return fill(element, children);
}

/** Replaces an element's children. Lists are flattened; false, null and '' are left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Makes an HTML element from a name such as 'p.soft'. */
export const h = (name, attributes, ...children) => build((tag) => document.createElement(tag), name, attributes, children);

/** Makes an SVG element. */
export const svg = (name, attributes, ...children) =>
  build((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag), name, attributes, children);

/** Returns a query string of the values that are set, with its question mark. */
export function queryString(values = {}) {
  const text = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return text && `?${text}`;
}

/** Returns the address of a page of the console. */
export const address = (parts, query) => `#/${parts.map(encodeURIComponent).join('/')}${queryString(query)}`;

/** Links to a page of the console. */
export const link = (parts, text, query) => h('a', { href: address(parts, query) }, text);

// Finds and makes elements. Text goes in as text, never as HTML.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Shows an element with these contents, or hides it if there are none. */
export function fill(id, ...children) {
  $(id).replaceChildren(...children);
  $(id).hidden = children.length === 0;
}

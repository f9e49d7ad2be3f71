// xterm.js styles itself with <style> elements and style attributes, which the page's policy
// forbids. Importing this gives it elements that do the same through the CSS object model.
// Its option `documentOverride` would be the place, but reaches only some of them.

const createPlain = document.createElement.bind(document);

function constructedStyle(): HTMLElement {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  const holder = createPlain("template");
  return Object.defineProperties(holder, {
    textContent: { set: (rules: string) => sheet.replaceSync(rules) },
    remove: {
      value: () => {
        document.adoptedStyleSheets = document.adoptedStyleSheets.filter((s) => s !== sheet);
        holder.parentNode?.removeChild(holder);
      },
    },
  });
}

function setAttribute(this: HTMLElement, name: string, value: string): void {
  if (name === "style") this.style.cssText = value;
  else Element.prototype.setAttribute.call(this, name, value);
}

Object.assign(document, {
  createElement: (tag: string) =>
    tag === "style" ? constructedStyle() : Object.assign(createPlain(tag), { setAttribute }),
});

// xterm.js styles itself with <style> elements and style attributes, which the page's policy
// forbids. It is given a document whose elements do the same through the CSS object model.

function constructedStyle(): HTMLElement {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  const holder = document.createElement("template");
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

function createElement(tag: string): HTMLElement {
  if (tag === "style") return constructedStyle();
  return Object.assign(document.createElement(tag), { setAttribute });
}

export const cspDocument = new Proxy(document, {
  get(target, name): unknown {
    if (name === "createElement") return createElement;
    const member: unknown = Reflect.get(target, name);
    return typeof member === "function" ? member.bind(target) : member;
  },
});

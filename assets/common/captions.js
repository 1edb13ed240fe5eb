// Writes Dash's html components into a caption without React. Elements are changed in place, so a
// link keeps the focus and a fold stays open while the numbers around them change.
(() => {
  const explorer = (window.explorer ??= {});
  const written = new WeakMap();

  function setAttributes(element, { children: _children, ...attributes }) {
    const before = written.get(element) ?? {};
    for (const key of Object.keys({ ...before, ...attributes })) {
      const [name, value] = [key === "className" ? "class" : key, attributes[key] ?? false];
      if (value === before[key]) continue;
      if (value === false) element.removeAttribute(name);
      else if (name === "style") Object.assign(element.style, value);
      else element.setAttribute(name, value);
    }
    written.set(element, attributes);
  }

  function write(parent, children) {
    const items = [children].flat(Infinity).filter((item) => item !== null && item !== undefined);
    items.forEach((item, index) => {
      const name = item.type?.toUpperCase() ?? "#text";
      let node = parent.childNodes[index];
      if (node?.nodeName !== name) {
        const made = item.type ? document.createElement(name) : new Text();
        if (node) node.replaceWith(made);
        else parent.append(made);
        node = made;
      }
      if (item.type) {
        setAttributes(node, item.props);
        write(node, item.props.children);
      } else if (node.data !== String(item)) node.data = item;
    });
    while (parent.childNodes.length > items.length) parent.lastChild.remove();
  }

  explorer.captions = { write };
})();

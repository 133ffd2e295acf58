// Building elements, and updating them in place. No string is ever parsed as markup.

const SVG_TAGS = new Set(["svg", "g", "path", "rect", "line", "text", "title", "defs", "pattern", "foreignObject"]);

/**
 * @param {string} name A tag and its classes, such as `p.quiet`.
 * @param {Attributes} attributes Those that are false or missing are left out.
 * @param {Child[]} children
 * @returns {Element}
 */
function h(name, attributes = {}, ...children) {
  const [tag = "div", ...classes] = name.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(key, value === true ? "" : String(value));
  }
  element.append(...nodesOf(children));
  return element;
}

/** @param {Child} child @returns {Node[]} */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (!child) return [];
  if (typeof child !== "string") return [child];
  const text = new Text();
  text.textContent = child;
  return [text];
}

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}`);
  return element;
}

/** Names each node by its tag and `data-key`, and by its place among those that share both. @param {Node[]} nodes */
function keyed(nodes) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map(
    nodes.map((node) => {
      const key = `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
      const place = seen.get(key) ?? 0;
      seen.set(key, place + 1);
      return [`${place} ${key}`, node];
    }),
  );
}

/**
 * Makes `parent` show `content`, touching only what differs. The nodes that stay keep their
 * focus, selection and scroll position.
 * @param {Element} parent @param {Child} content
 */
function patch(parent, content) {
  const shown = keyed([...parent.childNodes]);
  const wanted = keyed(nodesOf(content));
  // Removing comes first, so that no survivor has to move: a move drops the focus.
  for (const [key, node] of shown) if (!wanted.has(key)) parent.removeChild(node);
  let cursor = parent.firstChild;
  for (const [key, fresh] of wanted) {
    const node = shown.get(key) ?? fresh;
    if (node !== fresh) patchNode(node, fresh);
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

/** @param {Node} node @param {Node} fresh */
function patchNode(node, fresh) {
  if (!(node instanceof Element && fresh instanceof Element)) {
    if (node.textContent !== fresh.textContent) node.textContent = fresh.textContent;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Whether a section is open is for the reader to say.
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patch(node, [...fresh.childNodes]);
}

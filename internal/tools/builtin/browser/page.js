// The part of the browser tool that runs beside a page. It calls one of the functions below, and returns JSON.
(name, args) => {
  const maxHTML = 10 << 20;
  const fields = "input, textarea, select, [contenteditable]:not([contenteditable=false])";
  const buttons = "button, summary, [onclick], [role=button], [role=link], [role=tab], [role=menuitem], " +
    "[role=checkbox], [role=radio], [role=switch], [role=option]";
  const pressed = ["submit", "button", "reset", "image", "checkbox", "radio"];

  // An element keeps its number as long as its page lasts, so one reading serves several actions.
  const numbers = (globalThis.numbers ??= new Map());
  const number = (el) => {
    if (!numbers.has(el)) numbers.set(el, numbers.size + 1);
    return numbers.get(el);
  };

  const escape = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll('"', "&quot;");
  const words = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const visible = (el) => el.checkVisibility({ visibilityProperty: true }) || getComputedStyle(el).display === "contents";
  const label = (el) => words(el.ariaLabel || el.labels?.[0]?.innerText || el.placeholder || el.title || el.getAttribute("name"));

  function describe(el) {
    const kind = el.localName === "input" ? el.type : el.localName === "select" ? "list" : "text";
    let state = JSON.stringify(el.value ?? el.innerText);
    if (kind === "password") state = el.value ? "filled" : "empty";
    if (kind === "checkbox" || kind === "radio") state = el.checked ? "checked" : "not checked";
    if (kind === "list") state = [...el.options].map((o) => words(o.text) + (o.selected ? " (chosen)" : "")).join(" / ");
    return `(${words(kind + " " + label(el))}: ${state}${el.disabled ? ", disabled" : ""})`;
  }

  // render gives the HTML of what is visible, shadow trees included, with a number before each control.
  function render(node) {
    if (node.nodeType === Node.TEXT_NODE) return escape(node.data);
    if (node.nodeType !== Node.ELEMENT_NODE || !visible(node)) return "";
    const tag = node.localName;
    if (node.matches(fields) && !["submit", "button", "reset"].includes(node.type)) {
      return ` [${number(node)}] ${escape(describe(node))} `;
    }
    if (tag === "input") return ` [${number(node)}] (button) ${escape(node.value || node.type)} `;
    if (tag === "iframe") return `<p><a href="${escape(node.src)}">(frame) ${escape(node.title)}</a></p>`;
    if (tag === "img") return `<img alt="${escape(node.alt)}">`;
    const assigned = tag === "slot" ? node.assignedNodes() : [];
    const children = assigned.length ? assigned : [...(node.shadowRoot ?? node).childNodes];
    const closed = tag === "details" && !node.open;
    const inner = children.filter((child) => !closed || child.localName === "summary").map(render).join("");
    const named = words(node.textContent) ? inner : inner + escape(label(node));
    if (tag === "a" && node.hasAttribute("href")) {
      return ` [${number(node)}] <a href="${escape(String(node.href))}">${named}</a>`;
    }
    // A styled checkbox is often hidden, and clicked through its label.
    if (node.matches(buttons) || (tag === "label" && node.control && !visible(node.control))) {
      return ` [${number(node)}] (button${node.disabled ? ", disabled" : ""}) ${named} `;
    }
    const spans = node.colSpan ? ` colspan="${node.colSpan}" rowspan="${node.rowSpan}"` : "";
    return tag === "br" || tag === "hr" ? `<${tag}>` : `<${tag}${spans}>${inner}</${tag}>`;
  }

  function read() {
    const html = render(document.body ?? document.documentElement);
    if (html.length > maxHTML) throw new Error(`the page is larger than the limit of ${maxHTML >> 20} MB`);
    const status = performance.getEntriesByType("navigation")[0]?.responseStatus;
    return { url: location.href, title: document.title, html, status, loading: document.readyState === "loading" };
  }

  // show finds the one element that target means, and scrolls to it.
  function show(target) {
    const digits = /^\s*\[?(\d+)\]?\s*$/.exec(target);
    const matches = digits ? [[...numbers.keys()][digits[1] - 1]] : [...document.querySelectorAll(target)];
    const found = matches.filter((el) => el?.isConnected && visible(el));
    if (found.length === 0) throw new Error(`${target} is not on the page; read it again for the numbers`);
    if (found.length > 1) throw new Error(`${target} matches ${found.length} elements; use a number`);
    found[0].scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return found[0];
  }

  // aim returns the point at which a click reaches target.
  function aim(target) {
    const el = show(target);
    if (el.disabled) throw new Error(`${target} is disabled`);
    const box = [...el.getClientRects()].find((r) => r.width && r.height) ?? el.getBoundingClientRect();
    const x = box.x + box.width / 2, y = box.y + box.height / 2;
    const top = el.getRootNode().elementFromPoint(x, y);
    const reaches = el.contains(top) || top?.closest("label")?.control === el || top === el.getRootNode().host;
    if (!reaches) throw new Error(`${target} is covered by something else: ${words(top?.innerText).slice(0, 200)}`);
    return { x, y };
  }

  // prepare selects a field's text, for typing to replace. A field that takes no typing it fills, and returns true.
  function prepare(target, text) {
    const el = show(target);
    if (!el.matches(fields) || pressed.includes(el.type) || el.type === "file") throw new Error(`${target} takes no text`);
    if (el.disabled || el.readOnly) throw new Error(`${target} cannot be changed`);
    el.focus();
    if (el.localName === "select") {
      const option = [...el.options].find((o) => words(o.text).toLowerCase() === words(text).toLowerCase() || o.value === text);
      if (!option) throw new Error(`${target} has no such option: ${describe(el)}`);
      option.selected = true;
    } else if (["date", "time", "datetime-local", "month", "week", "color", "range"].includes(el.type)) {
      el.value = text;
      if (el.value !== text) throw new Error(`${target} takes a ${el.type} in its standard form, such as 2030-12-31 or 23:59`);
    } else {
      if (el.select) el.select();
      else getSelection().selectAllChildren(el);
      return false;
    }
    for (const type of ["input", "change"]) el.dispatchEvent(new Event(type, { bubbles: true }));
    return true;
  }

  try {
    return JSON.stringify({ value: { read, aim, prepare, show: (target) => void show(target) }[name](...args) });
  } catch (failure) {
    return JSON.stringify({ error: failure.message });
  }
}

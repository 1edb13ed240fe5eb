// The bar's behaviour, the theme and notices.
(() => {
  const explorer = (window.explorer ??= {});
  const root = document.documentElement;
  const INFO_MS = 5000;
  let gestureAt = 0;

  const systemTheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = localStorage.getItem("theme") ?? systemTheme;

  /** Show a message. Warnings and errors stay until the user dismisses them or moves on. */
  explorer.notify = (message, kind = "info") => {
    const list = document.getElementById("notices");
    for (const old of [...list.children]) if (old.firstChild.textContent === message) old.remove();
    const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
    const notice = make("div", { className: `notice ${kind}` });
    const dismiss = () => notice.remove();
    notice.append(
      make("span", { textContent: message }),
      make("button", { textContent: "×", ariaLabel: "Dismiss", onclick: dismiss }),
    );
    notice.shownAt = performance.now();
    list.append(notice);
    if (kind === "info") setTimeout(dismiss, INFO_MS);
  };

  async function copyLink() {
    const url = explorer.address.url();
    try {
      await navigator.clipboard.writeText(url);
      explorer.notify("Link copied. It restores this view, with its data and every setting.");
    } catch {
      // Browsers offer no clipboard to a page that is served over plain HTTP to another machine.
      window.prompt("Copy this link:", url);
    }
  }

  document.addEventListener("click", ({ target }) => {
    if (target.closest("#copy-link")) copyLink();
    if (target.closest("#switch-theme")) {
      root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
      localStorage.setItem("theme", root.dataset.theme);
    }
  });

  for (const type of ["pointerdown", "keydown", "change", "drop", "popstate"]) {
    window.addEventListener(type, () => (gestureAt = performance.now()), true);
  }

  document.addEventListener("explorer:address", ({ detail }) => {
    // The user has since changed something, so these describe a view that is gone.
    for (const notice of document.querySelectorAll(".notice")) if (notice.shownAt < gestureAt) notice.remove();
    if (!detail.isNewPage) return;
    for (const anchor of document.querySelectorAll(".bar nav a")) {
      const isCurrent = JSON.parse(anchor.dataset.link).path === explorer.address.path();
      anchor.ariaCurrent = isCurrent ? "page" : null;
      if (isCurrent) document.title = `${anchor.textContent} · Manifold Explorer`;
    }
  });
})();

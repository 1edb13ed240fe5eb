// The settings of this tab. They live in its query string and nowhere else, so reload, back and a
// copied link restore a view, and two tabs cannot disturb each other.
(() => {
  const explorer = (window.explorer ??= {});
  const send = (id, data) => window.dash_clientside.set_props(id, { data });
  const SAME_GESTURE_MS = 800;
  const WRITE_INTERVAL_MS = 350;
  const STORE_DELAY_MS = 120;

  let rules = {};
  let values = {};
  let path = null;
  let visit = 0;
  let pointerIsDown = false;
  let gesture = { names: "", time: 0, isNew: true };
  let writeTimer = null;
  let storeTimer;

  const isPlaying = () => Boolean(document.querySelector("[data-play][aria-pressed=true]"));
  const rebuilds = (name) => rules[name]?.rebuilds || Boolean(document.querySelector(`[data-rebuilt-by="${name}"]`));
  const differences = (a, b) => Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);

  function urlOf(page, settings) {
    const query = new URLSearchParams(settings).toString().replaceAll("%2C", ",");
    return query ? `${page}?${query}` : page;
  }

  /** The names, and all the settings that follow them. */
  function withFollowers(names) {
    const all = new Set(names);
    for (const leader of all) {
      for (const [name, rule] of Object.entries(rules)) {
        if (rule.follows.includes(leader)) all.add(name);
      }
    }
    return [...all];
  }

  /** The settings, with the leaders that they imply and do not give. */
  const completed = (settings) => Object.assign({}, ...Object.keys(settings).map((name) => rules[name]?.implies), settings);

  /** The leaders under which this page's controls for these settings were made. */
  function shownLeaders(names) {
    const controls = names.map((name) => document.querySelector(`.field[data-setting="${name}"] [data-leaders]`));
    return Object.assign({}, ...controls.map((control) => control && JSON.parse(control.dataset.leaders)));
  }

  /** The settings after `changes`, with the followers of whatever changed back at their defaults. */
  function merged(changes, fresh) {
    const written = Object.keys(changes).filter((name) => changes[name] !== null);
    const base = fresh ? {} : { ...shownLeaders(written), ...values };
    const changed = Object.keys(changes).filter((name) => (changes[name] ?? undefined) !== base[name]);
    const next = { ...base };
    for (const name of withFollowers(changed)) delete next[name];
    for (const [name, text] of Object.entries(changes)) if (text !== null) next[name] = text;
    return completed(next);
  }

  function write() {
    clearTimeout(writeTimer);
    writeTimer = null;
    const url = urlOf(path, values);
    if (url === location.pathname + location.search) return;
    history[gesture.isNew ? "pushState" : "replaceState"](null, "", url);
    gesture.isNew = false;
  }

  /** One drag, or one run of key presses, is one step of the history. */
  function remember(names) {
    const now = performance.now();
    const continues =
      names === gesture.names && (gesture.held || isPlaying() || now - gesture.time < SAME_GESTURE_MS);
    gesture = { names, time: now, held: pointerIsDown, isNew: !continues || gesture.isNew };
    // Browsers ignore a page that rewrites its address many times a second.
    if (continues) writeTimer ??= setTimeout(write, WRITE_INTERVAL_MS);
    else write();
  }

  function show(nextPath, next, source) {
    const [before, changed] = [values, differences(values, next)];
    const isNewPage = nextPath !== path || changed.some(rebuilds);
    [path, values] = [nextPath, next];
    clearTimeout(storeTimer);
    // Dash's copy costs a render, so during a drag it waits for the pointer to rest.
    if (!isNewPage && (pointerIsDown || isPlaying())) storeTimer = setTimeout(send, STORE_DELAY_MS, "address", values);
    else send("address", values);
    if (isNewPage) send("route", { path, address: values, visit: ++visit });
    // A leader that is only written beside its follower has not changed.
    const written = Object.entries(shownLeaders(changed)).filter(([name, text]) => !(name in before) && next[name] === text);
    const moved = changed.filter((name) => !written.some(([leader]) => leader === name));
    const stale = withFollowers(moved).filter((name) => name !== source);
    document.dispatchEvent(new CustomEvent("explorer:address", { detail: { isNewPage, stale } }));
  }

  function readLocation() {
    clearTimeout(writeTimer);
    writeTimer = null;
    gesture = { names: "", time: 0, isNew: false };
    const entries = [...new URLSearchParams(location.search)];
    show(location.pathname, completed(Object.fromEntries(entries.filter(([name]) => Object.hasOwn(rules, name)))));
  }

  explorer.address = {
    differences,
    isMoving: () => pointerIsDown || isPlaying(),
    values: () => values,
    path: () => path,
    url: () => location.origin + urlOf(path, values),

    start(declared) {
      rules = declared;
      readLocation();
    },

    /** Set settings to texts (null: the default). `source` names a control that shows it already. */
    set(changes, { path: page, source, fresh } = {}) {
      const next = merged(changes, fresh);
      const nextPath = page || path;
      if (nextPath === path && !differences(values, next).length) return;
      const names = `${nextPath} ${Object.keys(changes)}`;
      if (names !== gesture.names) write();
      show(nextPath, next, source);
      remember(names);
    },

    /** Drop the values that the server refused, leaving no step in the history. */
    reject(rejected) {
      const current = Object.entries(rejected).filter(([name, [text]]) => values[name] === text);
      if (!current.length) return;
      for (const [, [, message]] of current) explorer.notify(message, "warning");
      show(path, merged(Object.fromEntries(current.map(([name]) => [name, null]))));
      gesture = { names: "", time: 0, isNew: false };
      write();
    },
  };

  window.addEventListener("popstate", readLocation);
  window.addEventListener("pointerdown", () => (pointerIsDown = true), true);
  for (const type of ["pointerup", "pointercancel"]) {
    const release = () => {
      pointerIsDown = gesture.held = false;
      if (writeTimer) write();
    };
    window.addEventListener(type, release, true);
  }

  // A link learns the current settings just before it can be used, also for "open in a new tab".
  for (const type of ["pointerover", "focusin", "click"]) {
    document.addEventListener(type, (event) => {
      const anchor = event.target.closest?.("a[data-link]");
      if (!anchor) return;
      const link = JSON.parse(anchor.dataset.link);
      anchor.href = urlOf(link.path || path, merged(link.changes, link.fresh));
      if (type !== "click" || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      explorer.address.set(link.changes, link);
    });
  }
})();

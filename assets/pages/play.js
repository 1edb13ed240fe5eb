// Sweeps a slider to and fro. It moves only when the plots have caught up, so they never lag it.
(() => {
  const CROSSING_MS = 7000;
  const LONGEST_STEP_MS = 300;

  function play(button) {
    const slider = () => document.querySelector(`[data-setting="${button.dataset.play}"] [type=range]`);
    const [low, high] = [Number(slider().min), Number(slider().max)];
    // From 0 to 1 on the way up, and from 1 to 2 on the way down.
    let phase = (slider().valueAsNumber - low) / (high - low);
    let last = performance.now();

    function step(now) {
      if (!button.isConnected || button.ariaPressed !== "true") return;
      if (!document.querySelector(".live:is([data-status=busy], [data-status=slow])")) {
        phase = (phase + Math.min(Math.max(now - last, 0), LONGEST_STEP_MS) / CROSSING_MS) % 2;
        last = now;
        slider().value = low + (high - low) * (1 - Math.abs(1 - phase));
        slider().dispatchEvent(new Event("input", { bubbles: true }));
      }
      requestAnimationFrame(step);
    }
    requestAnimationFrame(step);
  }

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-play]");
    if (!button) return;
    button.ariaPressed = button.ariaPressed !== "true";
    if (button.ariaPressed === "true") play(button);
  });

  // Taking hold of the slider, leaving or exporting ends the sweep.
  for (const type of ["pointerdown", "keydown", "popstate"]) {
    const stop = ({ target }) => {
      for (const button of document.querySelectorAll("[data-play][aria-pressed=true]")) {
        const stoppers = `[data-setting="${button.dataset.play}"], [data-export], a`;
        if (target === window || target.closest(stoppers)) button.ariaPressed = false;
      }
    };
    window.addEventListener(type, stop, true);
  }
})();

// One controller's panel: its title, totals, map, insets and readout.

class Panel {
  /** `onChange` is called when the panel needs redrawing, and `onSeek` with a requested step. */
  constructor(parent, scene, viewport, { onChange, onSeek }) {
    Object.assign(this, { scene, viewport, map: viewport.map });
    const template = document.getElementById("panel-template");
    this.element = parent.appendChild(template.content.firstElementChild.cloneNode(true));
    this.canvas = this.#select("canvas");
    this.canvas.ariaLabel = `Map ${scene.title}`.trim();
    this.context = this.canvas.getContext("2d");
    this.rasterPainter = new RasterPainter(this.map, scene);
    this.overlayPainter = new OverlayPainter(this.context, scene);
    Object.assign(this.#select("h2"), { textContent: scene.title, title: scene.title });
    this.#select(".outcome").textContent = scene.outcome;
    this.#select(".outcome").classList.toggle("contained", scene.outcome === "contained");
    if (scene.cause) {
      const { label, step, row, col } = scene.cause;
      Object.assign(this.#select(".cause"), {
        hidden: false,
        textContent: `${label} at ${formatCount(convertToMinute(step))} min`,
        title: `The fire got past the crews at row ${row}, col ${col}. Click to go to that time.`,
        onclick: () => onSeek(step),
      });
    }
    this.#fillTimeScale();
    // Screen readers announce the readout only while the user is inspecting this map.
    this.canvas.onfocus = () => (this.#select(".readout").ariaLive = "polite");
    this.canvas.onblur = () => (this.#select(".readout").ariaLive = "off");
    attachGestures(this.canvas, viewport, onChange);
    new ResizeObserver(onChange).observe(this.canvas);
  }

  draw(step, layers) {
    const { canvas, context, map, scene, viewport } = this;
    const transform = viewport.getTransform(canvas);
    if (!(transform.scale > 0)) return;
    const [width, height] = [transform.width, transform.height].map((px) =>
      Math.round(px * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    context.setTransform(width / transform.width, 0, 0, height / transform.height, 0, 0);
    context.clearRect(0, 0, transform.width, transform.height);
    const sceneStep = Math.min(step, scene.endStep);
    this.rasterPainter.draw(context, transform, sceneStep, layers);
    this.overlayPainter.draw(transform, sceneStep, layers, viewport.cursor);
    this.#setText(".status", describeTotals(scene, sceneStep));
    this.#setText(
      ".readout",
      describeCursor(map, scene, sceneStep, viewport.cursor, transform.scale),
    );
    this.#updateWind(map.weather.findLast((period) => period.step <= sceneStep) ?? map.weather[0]);
    this.#updateDistanceScale(transform);
  }

  #select(selector) {
    return this.element.querySelector(selector);
  }

  #setText(selector, text) {
    const element = this.#select(selector);
    if (element.textContent !== text) element.textContent = text;
  }

  #fillTimeScale() {
    const { unit, labels } = this.scene.timeScale;
    const element = this.#select(".time-scale");
    appendElement(element, "b", { textContent: `burnt, ${unit}` });
    labels.forEach((textContent, index) => {
      appendElement(element, "span", { textContent }).style.borderColor = formatRgb(
        style.ash[index],
      );
    });
  }

  #updateWind(period) {
    const arrow = this.#select(".arrow");
    arrow.hidden = period.speedKmh < 0.5;
    arrow.style.rotate = `${period.fromDegrees}deg`;
    this.#setText(".wind :last-child", formatWind(period));
  }

  #updateDistanceScale({ scale, width }) {
    const metresPerPx = this.map.cellSizeMetres / scale;
    const maxMetres = (metresPerPx * width) / 6;
    const decade = 10 ** Math.floor(Math.log10(maxMetres));
    const metres = Number(
      (decade * ([5, 2].find((factor) => factor * decade <= maxMetres) ?? 1)).toPrecision(1),
    );
    this.#select(".distance-scale i").style.width = `${metres / metresPerPx}px`;
    this.#setText(".distance-scale span", metres >= 1000 ? `${metres / 1000} km` : `${metres} m`);
  }
}

// The legend, which lists only what occurs on the page.

const MAX_LEGEND_FUELS = 8;

function fillLegend(list) {
  const { panels, maps } = payload;
  const crews = panels.flatMap((scene) => scene.crews);
  const labels = new Set();

  function addEntry(label, drawIcon) {
    if (labels.has(label)) return;
    labels.add(label);
    const item = appendElement(list, "li");
    const context = appendElement(item, "canvas", { width: 40, height: 40 }).getContext("2d");
    context.scale(2, 2);
    drawIcon(context);
    item.append(label);
  }
  const addSymbol = (label, name, fill, stroke = style.background) =>
    addEntry(label, (context) =>
      drawSymbol(context, name, 10, 10, { fill, stroke, strokePx: 1.5 }),
    );

  for (const scene of panels) {
    scene.crews.forEach(({ kind }, index) =>
      addSymbol(`crew ${index + 1}, ${kind}`, kind, style.crews[index]),
    );
  }
  if (crews.some(({ subgoals }) => subgoals.steps.length))
    addSymbol("subgoal", "subgoal", style.foreground);
  if (crews.some(({ proposedSubgoals }) => proposedSubgoals.steps.length)) {
    addSymbol("subgoal before refinement", "proposedSubgoal", null, style.foreground);
  }
  if (crews.some(({ isFleeing }) => isFleeing.includes(1))) {
    addEntry("running for safety", (context) =>
      Object.assign(context, { fillStyle: style.flight }).fillRect(2, 9, 16, 2),
    );
  }
  if (crews.some((crew) => getActivity(crew, END_STEP) === "lost"))
    addSymbol("crew lost", "lost", style.foreground);
  addSymbol("ignition", "ignition", style.ignition);
  if (panels.some(({ spotFires }) => spotFires.steps.length))
    addSymbol("spot fire", "spotFire", style.spotFire, style.foreground);
  if (panels.some(({ cause }) => cause)) {
    addEntry("where it got past, and the front at that time", (context) =>
      drawCauseSymbol(context, 10, 10, 0.45),
    );
  }
  if (panels.some(({ values }) => values.amounts.length)) {
    addSymbol("value at risk", "house", style.house, style.foreground);
    addSymbol("value lost", "house", style.houseLost, style.foreground);
  }
  addSymbol("burning", "swatch", formatRgb(style.flames[1]));
  addSymbol("burnt", "swatch", formatRgb(style.ash[0]));
  if (panels.some(({ forecasts }) => forecasts.length)) {
    addSymbol(
      "forecast, darker if sooner",
      "swatch",
      `rgb(${style.forecast.join(" ")} / ${getForecastOpacity(1)})`,
    );
  }
  const fuelTypes = maps.flatMap((map) => Object.values(map.fuelTypes));
  if (new Set(fuelTypes.map(({ name }) => name)).size <= MAX_LEGEND_FUELS) {
    for (const { name, rgb } of fuelTypes) addSymbol(name, "swatch", formatRgb(rgb));
  }
}

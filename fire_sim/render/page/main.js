// The entry point, which connects the controls to the player and the panels.

const ZOOM_FACTOR = 1.4;
const KEY_SEEK_FRACTION = 0.005;

const getElement = (id) => document.getElementById(id);
const [slider, minuteInput] = ["slider", "minute"].map(getElement);
const layerInputs = [...getElement("layers").elements];
const viewports = payload.maps.map((map) => new Viewport(map));
const player = new Player(requestDraw);
const panels = payload.panels.map(
  (scene) =>
    new Panel(getElement("panels"), scene, viewports[scene.mapIndex], {
      onChange: requestDraw,
      onSeek: (step) => player.seekToStep(step),
    }),
);
const events = panels.flatMap(({ map, scene }) => {
  const panelEvents = listEvents(map, scene);
  appendEventRow(getElement("event-rows"), scene.title, panelEvents, player);
  return panelEvents;
});
events.sort((first, second) => first.step - second.step);

/** Schedule one redraw for the next frame. `aria-busy` is true until it is done. */
function requestDraw() {
  if (document.body.ariaBusy === "true") return;
  document.body.ariaBusy = "true";
  requestAnimationFrame(drawPage);
}

function drawPage() {
  document.body.ariaBusy = "false";
  const { step } = player;
  const layers = Object.fromEntries(layerInputs.map(({ name, checked }) => [name, checked]));
  for (const panel of panels) panel.draw(step, layers);
  slider.value = player.fraction * slider.max;
  slider.ariaValueText = formatTime(step);
  if (!minuteInput.dataset.isEditing) minuteInput.value = convertToMinute(step);
  getElement("play").textContent = player.isPlaying ? "Pause" : "Play";
  const latestStep = events.findLast((event) => event.step <= step)?.step;
  const texts = new Set(
    events.filter((event) => event.step === latestStep).map(({ text }) => text),
  );
  getElement("event-text").textContent = texts.size
    ? `${formatTime(latestStep)}: ${[...texts].join("; ")}`
    : "";
}

function updateViewports(update) {
  viewports.forEach(update);
  requestDraw();
}

/** The handler of each button, by its id. */
const commands = {
  play: () => player.togglePlayback(),
  "previous-event": () =>
    player.seekToStep(events.findLast(({ step }) => step < player.step)?.step ?? 0),
  "next-event": () =>
    player.seekToStep(events.find(({ step }) => step > player.step)?.step ?? END_STEP),
  "zoom-in": () => updateViewports((viewport) => viewport.zoomBy(ZOOM_FACTOR)),
  "zoom-out": () => updateViewports((viewport) => viewport.zoomBy(1 / ZOOM_FACTOR)),
  "fit-focus": () => updateViewports((viewport) => viewport.fitBounds(viewport.map.focus)),
  "fit-map": () => updateViewports((viewport) => viewport.fitBounds(viewport.map.bounds)),
};
const keyBindings = {
  " ": commands.play,
  "[": commands["previous-event"],
  "]": commands["next-event"],
  "+": commands["zoom-in"],
  "=": commands["zoom-in"],
  "-": commands["zoom-out"],
  0: commands["fit-focus"],
  Home: () => player.seekToStep(0),
  End: () => player.seekToStep(END_STEP),
  ArrowLeft: ({ shiftKey }) => player.seekBy(-KEY_SEEK_FRACTION * (shiftKey ? 10 : 1)),
  ArrowRight: ({ shiftKey }) => player.seekBy(KEY_SEEK_FRACTION * (shiftKey ? 10 : 1)),
};

function handleKey(event) {
  const { key, target } = event;
  const isNativeKey =
    target.matches("#minute, select") || (key === " " && target.matches("button, [type=checkbox]"));
  const hasModifier =
    (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isNativeKey || hasModifier || event.defaultPrevented || !Object.hasOwn(keyBindings, key))
    return;
  event.preventDefault();
  keyBindings[key](event);
}

for (const [id, command] of Object.entries(commands)) getElement(id).onclick = command;
document.body.addEventListener("keydown", handleKey);
slider.oninput = () => player.seekToFraction(slider.value / slider.max);
getElement("speed").onchange = ({ target }) => (player.speed = Number(target.value));
getElement("layers").onchange = requestDraw;
minuteInput.oninput = () => {
  minuteInput.dataset.isEditing = "true";
  if (Number.isFinite(minuteInput.valueAsNumber))
    player.seekToStep(Math.round(minuteInput.valueAsNumber / stepMinutes));
};
minuteInput.onblur = () => {
  delete minuteInput.dataset.isEditing;
  requestDraw();
};

const hasLayer = {
  forecast: payload.panels.some(({ forecasts }) => forecasts.length),
  subgoals: payload.panels.some(({ crews }) => crews.length),
  tracks: payload.panels.some(({ crews }) => crews.length),
  values: payload.panels.some(({ values }) => values.amounts.length),
  relief: payload.maps.some(({ relief }) => relief),
};
for (const input of layerInputs) {
  if (!hasLayer[input.name]) Object.assign(input, { checked: false, disabled: true });
}
fillLegend(getElement("legend"));
requestDraw();

// The events that are marked under the time slider.

const EVENT_SYMBOLS = {
  dispatch: "\u25b8",
  arrival: "\u25b9",
  wind: "\u21bb",
  flight: "\u00bb",
  loss: "\u2716",
  spotFire: "\u2605",
  cause: "!",
  outcome: "\u25a0",
};

/** Return the events of `scene` as {step, kind, text, colour}. */
function listEvents(map, scene) {
  const events = [];
  const addEvent = (step, kind, text, colour = style.foreground) =>
    events.push({ step, kind, text, colour });
  if (scene.dispatchStep !== null) addEvent(scene.dispatchStep, "dispatch", "crews dispatched");
  map.weather.forEach((period, index) => {
    const hasChanged = index && formatWind(period) !== formatWind(map.weather[index - 1]);
    if (hasChanged && period.step <= scene.endStep)
      addEvent(period.step, "wind", formatWind(period));
  });
  scene.crews.forEach(({ activities, moves }, crewIndex) => {
    const addCrewEvent = (step, kind, verb) =>
      addEvent(step, kind, `crew ${crewIndex + 1} ${verb}`, style.crews[crewIndex]);
    if (moves.steps[0] > scene.dispatchStep) addCrewEvent(moves.steps[0], "arrival", "arrives");
    activities.steps.forEach((step, index) => {
      const activity = payload.activities[activities.indices[index]];
      if (activity === "fleeing") addCrewEvent(step, "flight", "flees");
      if (activity === "lost") addCrewEvent(step, "loss", "is caught by the fire");
    });
  });
  for (const step of scene.spotFires.steps) addEvent(step, "spotFire", "spot fire", style.ignition);
  if (scene.cause)
    addEvent(scene.cause.step, "cause", `fire gets past the crews (${scene.cause.label})`);
  if (scene.outcome) addEvent(scene.outcomeStep, "outcome", scene.outcome);
  const prefix = scene.title && payload.panels.length > 1 ? `${scene.title}: ` : "";
  return events.map((event) => ({ ...event, text: prefix + event.text }));
}

/** Append a row with a button for each of `events`. Overlapping buttons of one kind are merged. */
function appendEventRow(parent, title, events, player) {
  const row = appendElement(parent, "div", { className: "event-row", title });
  const occupiedSlots = new Set();
  for (const { step, kind, text, colour } of events) {
    const percent = 100 * convertToFraction(step);
    const slot = `${kind} ${Math.round(2 * percent)}`;
    if (occupiedSlots.has(slot)) continue;
    occupiedSlots.add(slot);
    const label = `${text} at ${formatTime(step)}`;
    // The keyboard reaches events through the Event buttons, so these are not tab stops.
    const button = appendElement(row, "button", {
      textContent: EVENT_SYMBOLS[kind],
      title: label,
      ariaLabel: label,
      tabIndex: -1,
      onclick: () => player.seekToStep(step),
    });
    button.dataset.kind = kind;
    Object.assign(button.style, { left: `${percent}%`, color: colour });
  }
}

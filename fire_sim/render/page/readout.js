// The text that describes a panel's totals, and the crew or cell under the cursor.

const CREW_HIT_RADIUS_PX = 9;
const SEPARATOR = " \u00b7 ";

function describeTotals({ burnt, crews, values }, step) {
  const burntCount = burnt.counts[countUntil(burnt.steps, step) - 1] ?? 0;
  const parts = [`${formatCount(burntCount)} ${burntCount === 1 ? "cell" : "cells"} burnt`];
  if (crews.length) {
    parts.push(
      `${formatCount(crews.reduce((sum, { cuts }) => sum + countUntil(cuts.steps, step), 0))} cut`,
    );
  }
  const lostCount = crews.filter((crew) => getActivity(crew, step) === "lost").length;
  if (lostCount) parts.push(`${lostCount} ${lostCount === 1 ? "crew" : "crews"} lost`);
  if (values.amounts.length) {
    let total = 0;
    let lost = 0;
    values.amounts.forEach((amount, index) => {
      total += amount;
      if (hasHappened(values.lostSteps[index], step)) lost += amount;
    });
    parts.push(`${Math.round((100 * lost) / total)}% of values lost`);
  }
  return parts.join(SEPARATOR);
}

/** Return a description of each crew within `radiusCells` of a cell. */
function describeCrews({ crews }, step, { row, col }, radiusCells) {
  return crews.flatMap((crew, index) => {
    const position = getLatestPoint(crew.moves, step);
    const activity = getActivity(crew, step);
    if (!position || activity === "withdrawn") return [];
    if (Math.hypot(position.row - row, position.col - col) > radiusCells) return [];
    const subgoal = ["moving", "cutting"].includes(activity) && getLatestPoint(crew.subgoals, step);
    const target = subgoal ? ` towards row ${subgoal.row}, col ${subgoal.col}` : "";
    return [`Crew ${index + 1} (${crew.kind}): ${activity}${target}`];
  });
}

function describeCell(map, scene, step, { row, col }) {
  const index = getSampleIndex(map, row, col);
  const parts = [`Row ${row}, col ${col}: ${map.fuelTypes[map.fuel[index]].name}`];
  const valueIndex = findPointIndex(scene.values, row, col);
  if (valueIndex >= 0) parts.push(`value ${formatCount(scene.values.amounts[valueIndex])}`);
  const ignitedStep = scene.ignited[index];
  const isIgnited = hasHappened(ignitedStep, step);
  if (ignitedStep !== NO_STEP)
    parts.push(`${isIgnited ? "ignited" : "will ignite"} at ${formatTime(ignitedStep)}`);
  scene.crews.forEach(({ cuts }, crewIndex) => {
    const cutStep = cuts.steps[findPointIndex(cuts, row, col)];
    if (cutStep === undefined) return;
    parts.push(
      `${cutStep <= step ? "cut" : "will be cut"} by crew ${crewIndex + 1} at ${formatTime(cutStep)}`,
    );
  });
  const forecast = getForecast(scene, step);
  const band = forecast && !isIgnited && getForecastBand(forecast, row, col);
  if (band) {
    const getBandEnd = (count) =>
      Math.round(convertToMinute(forecast.step) + count * forecast.bandMinutes);
    parts.push(`forecast for ${getBandEnd(band - 1)} to ${getBandEnd(band)} min`);
  }
  return parts.join(SEPARATOR);
}

function describeCursor(map, scene, step, cursor, scale) {
  if (!cursor || !containsCell(map.bounds, cursor.row, cursor.col)) return "";
  const crewTexts = describeCrews(scene, step, cursor, CREW_HIT_RADIUS_PX / scale);
  return [...crewTexts, describeCell(map, scene, step, cursor)].join(". ");
}

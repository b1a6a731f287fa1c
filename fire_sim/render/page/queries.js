// Lookups of the state at a given step.

/** Return the number of entries of the sorted `steps` that are at most `step`. */
function countUntil(steps, step) {
  let low = 0;
  for (let high = steps.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (steps[middle] <= step) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Return whether an event at `eventStep`, which can be NO_STEP, has happened by `step`. */
const hasHappened = (eventStep, step) => eventStep !== NO_STEP && eventStep <= step;

const getPoint = ({ rows, cols }, index) => ({ row: rows[index], col: cols[index] });

/** Return the last point of `trajectory` up to `step`, or null. */
function getLatestPoint(trajectory, step) {
  const count = countUntil(trajectory.steps, step);
  return count ? getPoint(trajectory, count - 1) : null;
}

function getActivity({ activities }, step) {
  return payload.activities[activities.indices[countUntil(activities.steps, step) - 1]];
}

const getForecast = (scene, step) => scene.forecasts.findLast((forecast) => forecast.step <= step);

/** Return the time band, from 1, in which `forecast` expects fire at a cell, or 0 for none. */
function getForecastBand({ bounds, bands }, row, col) {
  if (!containsCell(bounds, row, col)) return 0;
  return bands[(row - bounds.top) * (bounds.right - bounds.left) + col - bounds.left];
}

function containsCell({ top, left, bottom, right }, row, col) {
  return row >= top && row < bottom && col >= left && col < right;
}

/** Return the index of a cell in the rasters of `map`. */
function getSampleIndex({ bounds, cellsPerSample, colCount }, row, col) {
  const sampleRow = Math.floor((row - bounds.top) / cellsPerSample);
  return sampleRow * colCount + Math.floor((col - bounds.left) / cellsPerSample);
}

/** Return the index of the first point of `points` at a cell, or -1. */
function findPointIndex({ rows, cols }, row, col) {
  return rows.findIndex((pointRow, index) => pointRow === row && cols[index] === col);
}

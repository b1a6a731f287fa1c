// Drawing of everything above the cells: values, tracks, fireline, subgoals, crews and the cause.

const HOUSE_SPACING_PX = 10;

/** Return one {row, col, lostStep} for each square of `blockSize` cells that has values at risk. */
function mergeValuesIntoBlocks({ rows, cols, lostSteps }, blockSize) {
  const getBlockKey = (index) =>
    `${Math.floor(rows[index] / blockSize)},${Math.floor(cols[index] / blockSize)}`;
  return [...Map.groupBy(rows.keys(), getBlockKey).values()].map((indices) => {
    const getMean = (values) =>
      indices.reduce((sum, index) => sum + values[index], 0) / indices.length;
    // A block is lost once half of its cells are.
    const steps = Float64Array.from(indices, (index) =>
      lostSteps[index] === NO_STEP ? Infinity : lostSteps[index],
    );
    return {
      row: getMean(rows),
      col: getMean(cols),
      lostStep: steps.sort()[(indices.length - 1) >> 1],
    };
  });
}

class OverlayPainter {
  #valueBlocksBySize = new Map();

  constructor(context, scene) {
    this.context = context;
    this.scene = scene;
  }

  draw(transform, step, layers, cursor) {
    Object.assign(this, { transform, step });
    const { crews, ignitions, spotFires, cause } = this.scene;
    const forEachCrew = (draw) =>
      crews.forEach((crew, index) => draw.call(this, crew, style.crews[index]));
    const showsCause = cause && cause.step <= step;
    if (showsCause) this.#drawCauseFront(cause);
    if (layers.values) this.#drawValues();
    if (layers.tracks) forEachCrew(this.#drawTrack);
    const linePx = Math.max(0.62 * transform.scale, 2.5);
    forEachCrew((crew) => this.#drawFireline(crew, style.background, linePx + 2));
    forEachCrew((crew, colour) => this.#drawFireline(crew, colour, linePx));
    if (layers.subgoals) forEachCrew(this.#drawSubgoals);
    this.#drawPoints(ignitions, "ignition", { fill: style.ignition });
    this.#drawPoints(spotFires, "spotFire", {
      fill: style.spotFire,
      stroke: style.foreground,
      strokePx: 1.5,
    });
    if (showsCause) drawCauseSymbol(this.context, ...this.#project(cause));
    forEachCrew(this.#drawCrew);
    if (cursor) this.#drawCursor(cursor);
  }

  /** Return the [x, y] of the centre of a cell. */
  #project({ row, col }) {
    const { scale, left, top } = this.transform;
    return [left + (col + 0.5) * scale, top + (row + 0.5) * scale];
  }

  #drawSymbolAt(point, name, options) {
    const [x, y] = this.#project(point);
    const { width, height } = this.transform;
    if (x > -20 && y > -20 && x < width + 20 && y < height + 20)
      drawSymbol(this.context, name, x, y, options);
  }

  #drawPoints(trajectory, name, options) {
    const count = countUntil(trajectory.steps, this.step);
    for (let index = 0; index < count; index++)
      this.#drawSymbolAt(getPoint(trajectory, index), name, options);
  }

  /** Stroke `count` points, and join each to the previous one if `isJoined(index)`. */
  #strokePolyline(count, getPointAt, isJoined, strokeStyle, lineWidth, dashes = []) {
    const { context } = this;
    context.beginPath();
    for (let index = 0; index < count; index++) {
      const [x, y] = this.#project(getPointAt(index));
      if (!index || !isJoined(index)) context.moveTo(x, y);
      else context.lineTo(x + 0.01, y); // The offset gives a zero-length segment its round cap.
    }
    Object.assign(context, { strokeStyle, lineWidth, lineCap: "round", lineJoin: "round" });
    context.setLineDash(dashes);
    context.stroke();
    context.setLineDash([]);
  }

  #strokeTrajectory(trajectory, ...options) {
    const count = countUntil(trajectory.steps, this.step);
    this.#strokePolyline(count, (index) => getPoint(trajectory, index), ...options);
  }

  #drawTrack({ moves, isFleeing }, colour) {
    const isAdjacent = (index) =>
      Math.abs(moves.rows[index] - moves.rows[index - 1]) <= 1 &&
      Math.abs(moves.cols[index] - moves.cols[index - 1]) <= 1;
    this.#strokeTrajectory(moves, isAdjacent, colour, 1.6, [1, 4]);
    this.#strokeTrajectory(
      moves,
      (index) => isFleeing[index] && isFleeing[index - 1],
      style.flight,
      2,
    );
  }

  #drawFireline({ fireline }, colour, widthPx) {
    this.#strokeTrajectory(fireline, (index) => index % 2, colour, widthPx);
  }

  #drawSubgoals({ subgoals, proposedSubgoals }, colour) {
    this.#drawPoints(subgoals, "subgoal", { fill: colour, size: 0.5, strokePx: 1.4 });
    const points = [proposedSubgoals, subgoals].map((trajectory) =>
      getLatestPoint(trajectory, this.step),
    );
    const [proposed, subgoal] = points;
    if (proposed && subgoal) {
      this.#strokePolyline(
        2,
        (index) => points[index],
        () => true,
        colour,
        1.4,
      );
      this.#drawSymbolAt(proposed, "proposedSubgoal", { fill: style.background, stroke: colour });
    }
    if (subgoal) this.#drawSymbolAt(subgoal, "subgoal", { fill: colour });
  }

  #drawValues() {
    const blockSize = Math.ceil(HOUSE_SPACING_PX / this.transform.scale);
    if (!this.#valueBlocksBySize.has(blockSize)) {
      this.#valueBlocksBySize.set(blockSize, mergeValuesIntoBlocks(this.scene.values, blockSize));
    }
    for (const block of this.#valueBlocksBySize.get(blockSize)) {
      const fill = block.lostStep <= this.step ? style.houseLost : style.house;
      this.#drawSymbolAt(block, "house", { fill, stroke: style.foreground, strokePx: 1.5 });
    }
  }

  #drawCauseFront(cause) {
    const { halfRows, halfCols, startsLine } = cause.front;
    const getPointAt = (index) => ({ row: halfRows[index] / 2, col: halfCols[index] / 2 });
    this.#strokePolyline(
      halfRows.length,
      getPointAt,
      (index) => !startsLine[index],
      style.cause,
      1.3,
    );
  }

  #drawCrew(crew, colour) {
    const activity = getActivity(crew, this.step);
    const count = countUntil(crew.moves.steps, this.step);
    if (!count) return;
    const position = getPoint(crew.moves, count - 1);
    if (activity === "lost") this.#drawSymbolAt(position, "lost", { fill: colour });
    if (payload.hiddenActivities.includes(activity)) return;
    const earlier = getPoint(crew.moves, Math.max(count - 4, 0));
    const angle =
      crew.kind === "dozer"
        ? Math.atan2(position.row - earlier.row, position.col - earlier.col)
        : 0;
    this.#drawSymbolAt(position, crew.kind, { fill: colour, angle, size: 1.15, strokePx: 3 });
  }

  #drawCursor(cursor) {
    const size = Math.max(this.transform.scale / 2 + 1, 4) / SYMBOLS.swatch.radiusPx;
    this.#drawSymbolAt(cursor, "swatch", { size, stroke: style.foreground, strokePx: 3 });
    this.#drawSymbolAt(cursor, "swatch", { size, strokePx: 1 });
  }
}

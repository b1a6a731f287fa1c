// The visible part of a map, which all panels of one fire share, and the gestures that change it.

const MIN_SPAN_CELLS = 6;

/** Positions are in cells: the cell (row, col) covers [row, row + 1) x [col, col + 1). */
class Viewport {
  /** The inspected cell as {row, col}, or null. */
  cursor = null;

  constructor(map) {
    this.map = map;
    this.fitBounds(map.focus);
  }

  fitBounds({ top, left, bottom, right }) {
    this.centreRow = (top + bottom) / 2;
    this.centreCol = (left + right) / 2;
    this.rowSpan = bottom - top;
    this.colSpan = right - left;
  }

  /** Return the mapping from cells to the CSS pixels of `canvas`: x = left + col * scale. */
  getTransform({ clientWidth: width, clientHeight: height }) {
    const scale = Math.min(width / this.colSpan, height / this.rowSpan);
    const left = width / 2 - this.centreCol * scale;
    return { scale, left, top: height / 2 - this.centreRow * scale, width, height };
  }

  panBy(rowOffset, colOffset) {
    const { top, left, bottom, right } = this.map.bounds;
    this.centreRow = clamp(this.centreRow + rowOffset, top, bottom);
    this.centreCol = clamp(this.centreCol + colOffset, left, right);
  }

  /** Magnify by `factor`, and keep the position (row, col) fixed on the screen. */
  zoomBy(factor, { row, col } = { row: this.centreRow, col: this.centreCol }) {
    const { top, left, bottom, right } = this.map.bounds;
    const span = Math.max(this.rowSpan, this.colSpan);
    const maxSpan = Math.max(2 * (bottom - top), 2 * (right - left), MIN_SPAN_CELLS);
    const ratio = clamp(span / factor, MIN_SPAN_CELLS, maxSpan) / span;
    this.rowSpan *= ratio;
    this.colSpan *= ratio;
    this.panBy((row - this.centreRow) * (1 - ratio), (col - this.centreCol) * (1 - ratio));
  }

  /** Move the cursor, which starts at the centre, and pan to keep it visible. */
  moveCursor(rowOffset, colOffset) {
    const { top, left, bottom, right } = this.map.bounds;
    const start = this.cursor ?? {
      row: Math.floor(this.centreRow),
      col: Math.floor(this.centreCol),
    };
    const row = clamp(start.row + rowOffset, top, bottom - 1);
    const col = clamp(start.col + colOffset, left, right - 1);
    const getExcess = (offset, span) => offset - clamp(offset, -0.4 * span, 0.4 * span);
    this.cursor = { row, col };
    this.panBy(
      getExcess(row + 0.5 - this.centreRow, this.rowSpan),
      getExcess(col + 0.5 - this.centreCol, this.colSpan),
    );
  }
}

const CURSOR_KEYS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

/** Make the pointer, wheel and arrow keys on `canvas` control `viewport`, then call `onChange`. */
function attachGestures(canvas, viewport, onChange) {
  const activePointers = new Map();
  const addListener = (type, listener) =>
    canvas.addEventListener(type, (event) => (listener(event), onChange()), { passive: false });

  function getPosition({ clientX, clientY }) {
    const { scale, left, top } = viewport.getTransform(canvas);
    const { x, y } = canvas.getBoundingClientRect();
    return { row: (clientY - y - top) / scale, col: (clientX - x - left) / scale };
  }

  function setCursor(event) {
    const { row, col } = getPosition(event);
    viewport.cursor = { row: Math.floor(row), col: Math.floor(col) };
  }

  function dragPointer(previous, event) {
    const other = [...activePointers.values()].find(
      ({ pointerId }) => pointerId !== event.pointerId,
    );
    if (other) {
      const getDistance = ({ clientX, clientY }) =>
        Math.max(Math.hypot(clientX - other.clientX, clientY - other.clientY), 1);
      viewport.zoomBy(getDistance(event) / getDistance(previous), getPosition(other));
    } else {
      const [from, to] = [previous, event].map(getPosition);
      viewport.panBy(from.row - to.row, from.col - to.col);
    }
    activePointers.set(event.pointerId, event);
  }

  addListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    activePointers.set(event.pointerId, event);
    setCursor(event);
  });
  addListener("pointermove", (event) => {
    const previous = activePointers.get(event.pointerId);
    if (previous) dragPointer(previous, event);
    setCursor(event);
  });
  addListener("lostpointercapture", (event) => activePointers.delete(event.pointerId));
  addListener("pointerleave", (event) => {
    if (event.pointerType === "mouse") viewport.cursor = null;
  });
  addListener("wheel", (event) => {
    event.preventDefault();
    viewport.zoomBy(Math.exp(-clamp(event.deltaY, -100, 100) / 300), getPosition(event));
  });
  addListener("keydown", (event) => {
    if (event.key === "Escape") viewport.cursor = null;
    if (!(event.key in CURSOR_KEYS) || event.altKey || event.metaKey) return;
    event.preventDefault();
    viewport.moveCursor(
      ...CURSOR_KEYS[event.key].map((offset) => offset * (event.shiftKey ? 10 : 1)),
    );
  });
}

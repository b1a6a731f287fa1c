// The markers of the maps and the legend. Each path fits into [-1, 1] x [-1, 1].

const CIRCLE_PATH = new Path2D("M-1 0a1 1 0 0 0 2 0a1 1 0 0 0-2 0");
const SYMBOLS = {
  dozer: {
    radiusPx: 8,
    path: new Path2D("M-1-.62H.42V-.22H.66V-.9L1.05-1 .95 0 1.05 1 .66.9V.22H.42V.62H-1Z"),
  },
  hand: {
    radiusPx: 9,
    path: new Path2D(
      "M-.55-.35H.55L.62.35.3.3.4 1H-.4L-.3.3-.62.35ZM-.32-.68a.32.32 0 1 1 .64 0a.32.32 0 1 1-.64 0",
    ),
  },
  lost: {
    radiusPx: 7,
    path: new Path2D("M0-.45.55-1 1-.55.45 0 1 .55.55 1 0 .45-.55 1-1 .55-.45 0-1-.55-.55-1Z"),
  },
  subgoal: { radiusPx: 6, path: new Path2D("M0-1 1 0 0 1-1 0Z") },
  proposedSubgoal: { radiusPx: 5, path: CIRCLE_PATH },
  house: { radiusPx: 5, path: new Path2D("M0-1 1-.1H.7V.9H-.7V-.1H-1Z") },
  ignition: { radiusPx: 6, path: new Path2D("M0-1 1 .8H-1Z") },
  spotFire: {
    radiusPx: 8,
    path: new Path2D("M0-1 .24-.32.95-.31.38.12.59.81 0 .4-.59.81-.38.12-.95-.31-.24-.32Z"),
  },
  cause: { radiusPx: 15, path: CIRCLE_PATH },
  swatch: { radiusPx: 6, path: new Path2D("M-1-1H1V1H-1Z") },
};

/** Draw `SYMBOLS[name]` at (x, y). A null `fill` leaves it hollow. */
function drawSymbol(context, name, x, y, options) {
  const { fill = null, stroke = style.background, strokePx = 2.4, size = 1, angle = 0 } = options;
  const radiusPx = SYMBOLS[name].radiusPx * size;
  context.save();
  context.translate(x, y);
  context.rotate(angle);
  context.scale(radiusPx, radiusPx);
  Object.assign(context, {
    fillStyle: fill,
    strokeStyle: stroke,
    lineWidth: strokePx / radiusPx,
    lineJoin: "round",
  });
  context.stroke(SYMBOLS[name].path);
  if (fill) context.fill(SYMBOLS[name].path);
  context.restore();
}

function drawCauseSymbol(context, x, y, size = 1) {
  drawSymbol(context, "cause", x, y, { stroke: style.foreground, strokePx: 6 * size, size });
  drawSymbol(context, "cause", x, y, { stroke: style.cause, strokePx: 3.4 * size, size });
}

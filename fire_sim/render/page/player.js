// The clock that all panels share. Its position is a fraction of the timeline, which is piecewise
// linear in time so that most of it covers the crews' work.

const PLAYBACK_MS = 20_000;
const END_STEP = payload.timeline.steps.at(-1);

/** Return the value at `x` of the piecewise linear function with the knots `xs` and `ys`. */
function interpolate(x, xs, ys) {
  const index = xs.findIndex((knot) => knot > x);
  if (index < 0) return ys.at(-1);
  return (
    ys[index - 1] +
    ((ys[index] - ys[index - 1]) * (x - xs[index - 1])) / (xs[index] - xs[index - 1])
  );
}

const convertToFraction = (step) =>
  interpolate(step, payload.timeline.steps, payload.timeline.fractions);
const convertToStep = (fraction) =>
  Math.round(interpolate(fraction, payload.timeline.fractions, payload.timeline.steps));

class Player {
  speed = 1;
  #frameRequest = null;

  /** `onChange` is called after each change of `step` or `isPlaying`. */
  constructor(onChange) {
    this.onChange = onChange;
    this.step = payload.initialStep;
    this.fraction = convertToFraction(this.step);
  }

  get isPlaying() {
    return this.#frameRequest !== null;
  }

  seekToStep(step) {
    this.step = clamp(step, 0, END_STEP);
    this.fraction = convertToFraction(this.step);
    this.pause();
  }

  seekToFraction(fraction) {
    this.#setFraction(fraction);
    this.pause();
  }

  /** Move by `offset`, a fraction of the timeline, and by at least one step. */
  seekBy(offset) {
    const step = convertToStep(clamp(this.fraction + offset, 0, 1));
    this.seekToStep(step === this.step ? step + Math.sign(offset) : step);
  }

  pause() {
    cancelAnimationFrame(this.#frameRequest);
    this.#frameRequest = null;
    this.onChange();
  }

  play() {
    if (this.step >= END_STEP) this.#setFraction(0);
    let previousMs = null;
    const advanceFrame = (nowMs) => {
      // The limit prevents a jump after the tab was hidden.
      const elapsedMs = Math.min(nowMs - (previousMs ?? nowMs), 250);
      previousMs = nowMs;
      this.#setFraction(this.fraction + (this.speed * elapsedMs) / PLAYBACK_MS);
      this.#frameRequest = this.fraction < 1 ? requestAnimationFrame(advanceFrame) : null;
      this.onChange();
    };
    this.#frameRequest = requestAnimationFrame(advanceFrame);
    this.onChange();
  }

  togglePlayback() {
    if (this.isPlaying) this.pause();
    else this.play();
  }

  #setFraction(fraction) {
    this.fraction = clamp(fraction, 0, 1);
    this.step = convertToStep(this.fraction);
  }
}

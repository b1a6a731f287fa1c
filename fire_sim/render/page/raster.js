// Painting of the cells: terrain, fire and forecast.

/** Return `rgb` as an opaque little-endian pixel of an ImageData. */
function packPixel(rgb) {
  const [red, green, blue] = rgb.map((channel) => clamp(Math.floor(channel), 0, 255));
  return (0xff000000 | (blue << 16) | (green << 8) | red) >>> 0;
}

const FLAME_PIXELS = Uint32Array.from(style.flames, packPixel);
const ASH_PIXELS = Uint32Array.from(style.ash, packPixel);
const FUEL_COUNT = 256;

/** Return the opacity of the forecast's colour in a time band, which is 0 for band 0. */
const getForecastOpacity = (band) =>
  band ? 0.62 - (0.5 * (band - 1)) / style.forecastBandCount : 0;

/** Return the unburnt pixel for each [forecast band][relief level][fuel]. The last level is flat. */
function createTerrainPixels(map) {
  const factors = [...style.reliefFactors, 1];
  const pixels = new Uint32Array((style.forecastBandCount + 1) * factors.length * FUEL_COUNT);
  for (let band = 0; band <= style.forecastBandCount; band++) {
    const opacity = getForecastOpacity(band);
    factors.forEach((factor, level) => {
      for (const [fuel, { rgb }] of Object.entries(map.fuelTypes)) {
        pixels[(band * factors.length + level) * FUEL_COUNT + Number(fuel)] = packPixel(
          rgb.map(
            (channel, index) => channel * factor * (1 - opacity) + style.forecast[index] * opacity,
          ),
        );
      }
    });
  }
  return pixels;
}

/** Paints only the visible cells, and about one for each pixel, so map size does not slow it. */
class RasterPainter {
  #buffer = document.createElement("canvas").getContext("2d");
  #image = new ImageData(1, 1);

  constructor(map, scene) {
    this.map = map;
    this.scene = scene;
    this.terrainPixels = createTerrainPixels(map);
  }

  draw(context, transform, step, layers) {
    const { bounds, cellsPerSample, rowCount, colCount } = this.map;
    const samplePx = transform.scale * cellsPerSample;
    const stride = Math.max(Math.floor(1 / (samplePx * devicePixelRatio)), 1);
    const getVisibleRange = (originPx, sizePx, sampleCount) => {
      const start = Math.max(Math.floor(-originPx / samplePx / stride) * stride, 0);
      const end = Math.min(Math.ceil((sizePx - originPx) / samplePx), sampleCount);
      return { start, count: Math.ceil((end - start) / stride), px: originPx + start * samplePx };
    };
    const rows = getVisibleRange(
      transform.top + bounds.top * transform.scale,
      transform.height,
      rowCount,
    );
    const cols = getVisibleRange(
      transform.left + bounds.left * transform.scale,
      transform.width,
      colCount,
    );
    if (!(rows.count > 0 && cols.count > 0)) return;
    if (this.#image.width !== cols.count || this.#image.height !== rows.count) {
      this.#image = new ImageData(cols.count, rows.count);
      Object.assign(this.#buffer.canvas, { width: cols.count, height: rows.count });
    }
    this.#fillImage(rows, cols, stride, step, layers);
    this.#buffer.putImageData(this.#image, 0, 0);
    context.imageSmoothingEnabled = false;
    const [width, height] = [cols, rows].map(({ count }) => count * stride * samplePx);
    context.drawImage(this.#buffer.canvas, cols.px, rows.px, width, height);
  }

  #fillImage(rows, cols, stride, step, layers) {
    const { terrainPixels } = this;
    const { bounds, cellsPerSample, colCount, fuel } = this.map;
    const { ignited, timeScale } = this.scene;
    const { table: durationTable, indices: durationIndices } = this.scene.flameDurations;
    const pixels = new Uint32Array(this.#image.data.buffer);
    const relief = layers.relief ? this.map.relief : null;
    const forecast = layers.forecast ? getForecast(this.scene, step) : null;
    const flatLevel = style.reliefFactors.length;
    const ashBandsPerStep = (ASH_PIXELS.length * stepMinutes) / timeScale.endMinute;
    let pixelIndex = 0;
    for (let y = 0, sampleRow = rows.start; y < rows.count; y++, sampleRow += stride) {
      const row = bounds.top + sampleRow * cellsPerSample;
      for (let x = 0, sampleCol = cols.start; x < cols.count; x++, sampleCol += stride) {
        const index = sampleRow * colCount + sampleCol;
        const age = step - ignited[index];
        const flameDuration = durationTable[durationIndices[index]];
        if (ignited[index] === NO_STEP || age < 0) {
          const band = forecast
            ? getForecastBand(forecast, row, bounds.left + sampleCol * cellsPerSample)
            : 0;
          const level = band * (flatLevel + 1) + (relief ? relief[index] : flatLevel);
          pixels[pixelIndex++] = terrainPixels[level * FUEL_COUNT + fuel[index]];
        } else if (age < flameDuration) {
          pixels[pixelIndex++] = FLAME_PIXELS[((age * FLAME_PIXELS.length) / flameDuration) | 0];
        } else {
          pixels[pixelIndex++] =
            ASH_PIXELS[Math.min(ignited[index] * ashBandsPerStep, ASH_PIXELS.length - 1) | 0];
        }
      }
    }
  }
}

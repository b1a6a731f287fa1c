// Decoding of the payload. This is the inverse of encoding.py.

/** The step of an event that never happens. */
const NO_STEP = -1;

/** Return the Int32Array that `pack_integers` encoded as `text`. */
async function unpackIntegers(text) {
  const compressed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const count = planes.length / 4;
  const values = new Int32Array(count);
  for (let index = 0, value = 0; index < count; index++) {
    const zigzag =
      planes[index] |
      (planes[count + index] << 8) |
      (planes[2 * count + index] << 16) |
      (planes[3 * count + index] << 24);
    values[index] = value += (zigzag >>> 1) ^ -(zigzag & 1);
  }
  return values;
}

/** Parse the JSON `text`, and replace each packed array in it by an Int32Array. */
async function decodePayload(text) {
  const pending = [];
  const payload = JSON.parse(text, function (key, value) {
    if (typeof value?.packed === "string") {
      pending.push(unpackIntegers(value.packed).then((values) => (this[key] = values)));
    }
    return value;
  });
  await Promise.all(pending);
  return payload;
}

const payload = await decodePayload(document.getElementById("payload").textContent);
const { style, stepMinutes } = payload;

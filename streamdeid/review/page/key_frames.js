// Where a box is. A key frame is [frame, left, top, right, bottom]; corrections/boxes.py has the same rule.

// Null outside the box's span.
export function cornersAt(box, frame) {
  if (!box || frame < box.first_frame || frame > box.last_frame) return null;
  const keys = box.key_frames;
  const before = keys.findLast((key) => key[0] <= frame) ?? keys[0], after = keys.find((key) => key[0] > frame) ?? before;
  const share = after === before ? 0 : (frame - before[0]) / (after[0] - before[0]);
  return [1, 2, 3, 4].map((side) => before[side] + (after[side] - before[side]) * share);
}

// The new key frames replace all those in the stretch that they cover.
export function withKeys(box, added) {
  const byFrame = (one, other) => one[0] - other[0], sorted = added.toSorted(byFrame);
  const others = box.key_frames.filter(([frame]) => frame < sorted[0][0] || frame > sorted.at(-1)[0]);
  return [...others, ...sorted].sort(byFrame);
}

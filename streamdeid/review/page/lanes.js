// Sharing out the timeline's rows, so that no two things overlap. It takes as many rows as that needs.

// Each thing has a `first_frame` and a `last_frame`. Gives a list of things for each row.
export function lanesOf(things, gapFrames) {
  const lanes = [];
  for (const thing of things.toSorted((one, other) => one.first_frame - other.first_frame)) {
    const free = lanes.find((lane) => lane.at(-1).last_frame + gapFrames < thing.first_frame);
    if (free) free.push(thing); else lanes.push([thing]);
  }
  return lanes;
}

// Lays out the steps of the graph as a railway map, on which a run passes the stations that it does not need.
// One line winds through the steps in the order that the server gives, so a new technique needs no edit here.

// These steps are off the line, under the step before them. Each ends the run, or leads back to the step named.
const BRANCHES = { direct_answer: null, list_documents: null, follow_up: "retrieve" };
const [TOP, ROW, MARGIN, EDGE, RADIUS] = [24, 52, 64, 4, 9];

export const STATION = { width: 84, height: 36 };
export const WIDE = { width: 680, columns: 6 };
export const NARROW = { width: 330, columns: 3 };

/** Where each station goes, and the tracks between them. A track has the corners that it passes through. */
export function layOut(names, { width, columns }) {
  const spacing = (width - 2 * MARGIN) / (columns - 1);
  const [places, tracks] = [{}, []];
  const join = (from, to, ...corners) => tracks.push({ from, to, points: [places[from], ...corners, places[to]] });
  let [last, column, direction, y, bottom] = [null, 0, 1, TOP, TOP];

  for (const name of names) {
    if (name in BRANCHES) {
      const [junction, back] = [places[last], BRANCHES[name]];
      const x = back ? (junction.x + places[back].x) / 2 : junction.x + (junction.x < width / 2 ? spacing : -spacing);
      places[name] = { x, y: (bottom = y + ROW) };
      join(last, name, { x: junction.x, y: bottom });
      if (back) {
        join(name, back, { x: places[back].x, y: bottom });
        join(name, last, { x: junction.x, y: bottom }); // or it rejoins the line, with nothing more to search for
      }
      continue;
    }
    // A loop begins a row, so that all of it fits on that row.
    const corners = [];
    if (column === columns || Object.values(BRANCHES).includes(name)) {
      const x = direction > 0 ? width - EDGE : EDGE;
      corners.push({ x, y }, { x, y: bottom + ROW });
      [column, direction, y, bottom] = [0, -direction, bottom + ROW, bottom + ROW];
    }
    places[name] = { x: (direction > 0 ? MARGIN : width - MARGIN) + direction * spacing * column++, y };
    if (last) join(last, name, ...corners);
    last = name;
  }
  return { width, height: bottom + TOP, places, tracks };
}

/** The shortest run of tracks from one station to another. */
export function tracksBetween(tracks, from, to) {
  const ways = new Map([[from, []]]);
  for (const [name, way] of ways) {
    for (const track of tracks) if (track.from === name && !ways.has(track.to)) ways.set(track.to, [...way, track]);
  }
  return ways.get(to) ?? [];
}

/** A track's SVG path, with rounded corners. It gets an arrowhead if the run stopped at its end. */
export function pathOf({ points }, hasArrow) {
  const heading = (from, to) => [Math.sign(to.x - from.x), Math.sign(to.y - from.y)];
  const towards = (from, to) => heading(from, to).map((sign, axis) => (axis ? from.y : from.x) + sign * RADIUS);
  const bend = (corner, place) =>
    `L${towards(corner, points[place])}Q${corner.x},${corner.y} ${towards(corner, points[place + 2])}`;
  const [start, end] = [points[0], points.at(-1)];
  const line = `M${start.x},${start.y}${points.slice(1, -1).map(bend).join("")}L${end.x},${end.y}`;
  if (!hasArrow) return line;
  const [across, down] = heading(points.at(-2), end);
  const tip = [end.x - across * (STATION.width / 2 + 5), end.y - down * (STATION.height / 2 + 5)];
  const barb = (side) => `M${tip}l${4 * (side * down - across)},${4 * (side * across - down)}`;
  return line + barb(1) + barb(-1);
}

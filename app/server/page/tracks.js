// The graph of graph/wiring.py as a railway map. A run passes the stations that it has no use for.

const LINES = [
  "analyze route direct_answer",
  "route rewrite self_query list_documents",
  "self_query decompose multi_query hyde plan retrieve merge rerank follow_up retrieve",
  "rerank read_document compare_versions parent compress synthesize verify",
  "follow_up read_document",
];
const [TOP, ROW, RADIUS] = [24, 52, 9];
export const STATION = { width: 84, height: 36 };

export const TRACKS = LINES.map((line) => line.split(" ")).flatMap((names) =>
  names.slice(1).map((name, place) => [names[place], name]),
);

// A row gives each of its stations' x. A track to another row changes rows at the x in `turns`.
export const WIDE = layout(680, [
  { analyze: 66, route: 170, direct_answer: 300 },
  { rewrite: 300, self_query: 404, list_documents: 534 },
  { plan: 66, hyde: 170, multi_query: 300, decompose: 404 },
  { retrieve: 66, merge: 170, rerank: 274, read_document: 404, compare_versions: 508, parent: 612 },
  { follow_up: 170, verify: 404, synthesize: 508, compress: 612 },
], { route: 232, self_query: 468, plan: 4, rerank: 336, follow_up: 336, "follow_up retrieve": 4, parent: 676 });

export const NARROW = layout(330, [
  { analyze: 45, route: 147, direct_answer: 284 },
  { self_query: 64, rewrite: 165 },
  { list_documents: 64 },
  { decompose: 64, multi_query: 165, hyde: 266 },
  { plan: 165 },
  { retrieve: 64, merge: 165, rerank: 266 },
  { follow_up: 165 },
  { parent: 64, compare_versions: 165, read_document: 266 },
  { compress: 64, synthesize: 165, verify: 266 },
], { route: 226, self_query: 3, hyde: 327, plan: 3, rerank: 327, follow_up: 327, "follow_up retrieve": 3, parent: 3 });

function layout(width, rows, turns) {
  const places = Object.fromEntries(
    rows.flatMap((row, place) => Object.entries(row).map(([name, x]) => [name, { x, y: TOP + place * ROW }])),
  );

  /** A track's SVG path, with an arrowhead if the run stopped at its end. */
  function outline([from, to], hasArrow) {
    const [start, end] = [places[from], places[to]];
    const turn = start.y === end.y ? start.x : (turns[`${from} ${to}`] ?? turns[from]);
    const [out, down, back] = [turn - start.x, end.y - start.y, end.x - turn].map(Math.sign);
    const bends = `H${turn - out * RADIUS}Q${turn} ${start.y} ${turn} ${start.y + down * RADIUS}
      V${end.y - down * RADIUS}Q${turn} ${end.y} ${turn + back * RADIUS} ${end.y}`;
    const tip = end.x - back * (STATION.width / 2 + 5);
    const arrow = `M${tip - back * 4} ${end.y - 4}l${back * 4} 4l${-back * 4} 4`;
    return `M${start.x} ${start.y}${down ? bends : ""}H${end.x}${hasArrow ? arrow : ""}`;
  }

  return { width, height: 2 * TOP + (rows.length - 1) * ROW, places, outline };
}

/** The shortest run of tracks from one station to another. */
export function tracksBetween(from, to) {
  const ways = new Map([[from, []]]);
  for (const [name, way] of ways) {
    for (const track of TRACKS) if (track[0] === name && !ways.has(track[1])) ways.set(track[1], [...way, track]);
  }
  return ways.get(to) ?? [];
}

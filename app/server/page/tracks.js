// The graph of graph/wiring.py as a railway map. A run passes the stations that it has no use for.

const LINES = [
  "analyze route direct_answer",
  "route rewrite self_query list_documents",
  "self_query decompose multi_query hyde plan find_document retrieve merge rerank follow_up retrieve",
  "rerank read_document compare_versions read_part parent compress synthesize verify",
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
  { rewrite: 300, self_query: 496, list_documents: 618 },
  { find_document: 66, plan: 173, hyde: 281, multi_query: 388, decompose: 496 },
  { retrieve: 66, merge: 170, rerank: 274, read_document: 404, compare_versions: 508, read_part: 612 },
  { follow_up: 170, compress: 508, parent: 612 },
  { synthesize: 508, verify: 612 },
], { route: 232, self_query: 557, find_document: 4, rerank: 336, follow_up: 336, "follow_up retrieve": 4, read_part: 676, compress: 444 });

export const NARROW = layout(330, [
  { analyze: 45, route: 147, direct_answer: 284 },
  { rewrite: 165 },
  { self_query: 165, list_documents: 284 },
  { multi_query: 64, decompose: 165 },
  { hyde: 64, plan: 165, find_document: 266 },
  { rerank: 64, merge: 165, retrieve: 266 },
  { follow_up: 165 },
  { read_document: 64, compare_versions: 165, read_part: 266 },
  { synthesize: 64, compress: 165, parent: 266 },
  { verify: 64 },
], {
  route: 226, rewrite: 3, self_query: 226, multi_query: 3, find_document: 327,
  rerank: 3, follow_up: 3, "follow_up retrieve": 327, read_part: 327, synthesize: 3,
});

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

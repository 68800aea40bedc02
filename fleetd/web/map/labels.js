/** Where a vehicle's name goes on the map, so that it is not taken for a neighbour's. */

export const LABEL_PX = 20;
const APART_PX = 26;
const SYMBOL_PX = 16;

/** @typedef {{x: number, y: number}} Spot */

/** @type {(left: number, top: number, width: number, height: number) => L.Bounds} */
const boxAt = (left, top, width, height) => L.bounds([left, top], [left + width, top + height]);

/** @type {(spot: Spot, width: number) => L.Bounds[]} To its right, left, below and above. */
const placesBeside = ({ x, y }, width) =>
	[
		[x + APART_PX, y - LABEL_PX / 2],
		[x - APART_PX - width, y - LABEL_PX / 2],
		[x - width / 2, y + APART_PX],
		[x - width / 2, y - APART_PX - LABEL_PX],
	].map(([left, top]) => boxAt(left, top, width, LABEL_PX));

/**
 * A box for each label that finds room, the first having first choice. No label covers another,
 * and only one that is needed covers a symbol, if it must: it would read as that vehicle's name.
 * @type {(labels: (Spot & {width: number, isNeeded?: boolean})[], size: L.Point) => (L.Bounds | undefined)[]}
 */
export function placeLabels(labels, size) {
	const symbols = labels.map(({ x, y }) =>
		boxAt(x - SYMBOL_PX, y - SYMBOL_PX, 2 * SYMBOL_PX, 2 * SYMBOL_PX),
	);
	const sight = boxAt(0, 0, size.x, size.y);
	/** @type {L.Bounds[]} */
	const taken = [];
	return labels.map((label) => {
		const free = placesBeside(label, label.width).filter(
			(box) => sight.contains(box) && !taken.some((other) => other.overlaps(box)),
		);
		const clear = free.find((box) => !symbols.some((symbol) => symbol.overlaps(box)));
		const best = clear ?? (label.isNeeded ? free[0] : undefined);
		if (best) taken.push(best);
		return best;
	});
}

/** Reads coordinates as people type and paste them. Both readers throw an Error that says why not. */

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)$/;

/**
 * Cuts the text into its two halves, with points for decimal commas.
 * @param {string} typed
 */
function halves(typed) {
	let text = typed
		.normalize("NFC")
		.toUpperCase()
		.replace(/[\u2212\u2013]/g, "-")
		.replace(/[()[\]\u200b-\u200f\ufeff]/g, "")
		.replace(/\s+/g, " ")
		.trim();
	if (!text.includes(".") && /[ ;]/.test(text)) text = text.replace(/(?<=\d),(?=\d)/g, ".");
	const cuts = [/[;,/]/, /^[NSEW]/.test(text) ? /(?!^)(?=[NSEW])/ : /(?<=[NSEW])(?!$)/, / /];
	return cuts.map((cut) => text.split(cut)).find((parts) => parts.length === 2);
}

/**
 * @param {string[] | undefined} parts
 * @param {(text: string) => number} read NaN for what it cannot.
 * @returns {number[]} North, then east; NaN if they are unclear.
 */
function northAndEast(parts, read) {
	const both = (parts ?? ["", ""]).map((part) => {
		const [, before, size = "", after] = /^([NSEW]?)([^NSEW]*)([NSEW]?)$/.exec(part.trim()) ?? [];
		const side = before || after || "";
		const signedTwice = (before && after) || (side && size.includes("-"));
		return { side, value: signedTwice ? NaN : read(size.trim()) * (/[SW]/.test(side) ? -1 : 1) };
	});
	if (/[EW]/.test(both[0].side) || /[NS]/.test(both[1].side)) both.reverse();
	if (/[EW]/.test(both[0].side) || /[NS]/.test(both[1].side)) return [NaN, NaN];
	return both.map(({ value }) => value);
}

/** @param {string} text Degrees, perhaps with minutes and seconds. */
function readAngle(text) {
	const parts = text.split(/[°º'"′″’” ]+/).filter(Boolean);
	const [degrees, minutes = 0, seconds = 0] = parts.map(Number);
	const sound =
		parts.length <= 3 &&
		parts.every((part, at) => NUMBER.test(part) && (at === 0 || !/^[+-]/.test(part))) &&
		parts.slice(0, -1).every((part) => !part.includes(".")) &&
		Math.max(minutes, seconds) < 60;
	if (!sound) return NaN;
	return (Math.abs(degrees) + minutes / 60 + seconds / 3600) * (text.startsWith("-") ? -1 : 1);
}

/** @type {(text: string) => LatLon} */
export function readLatLon(text) {
	// 47,5 is more likely one number than two whole degrees.
	const [lat, lon] = /^\s*-?\d+,\d+\s*$/.test(text)
		? [NaN, NaN]
		: northAndEast(halves(text), readAngle);
	if (Number.isNaN(lat + lon))
		throw new Error("Type a latitude and a longitude, such as 47.0012, 8.0034.");
	if (Math.abs(lat) > 90) throw new Error("A latitude is at most 90°, and comes first.");
	if (Math.abs(lon) > 180) throw new Error("A longitude is at most 180°.");
	return { lat, lon };
}

/** @type {(text: string) => Offset} */
export function readOffset(text) {
	if (/\d,\d{3}(?!\d)/.test(text) && /[ ;]/.test(text.trim()))
		throw new Error("Leave out the comma in thousands, or use a point for decimals.");
	const [north, east] = northAndEast(halves(text.replace(/\s*m\b/gi, "")), (size) =>
		NUMBER.test(size) ? Number(size) : NaN,
	);
	if (Number.isNaN(north + east))
		throw new Error("Type metres north and east of home, such as 40, -25.");
	if (Math.hypot(north, east) > 50_000) throw new Error("That is more than 50 km from home.");
	return { north, east };
}

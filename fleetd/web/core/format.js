/** Values in words. What is unknown is a dash, never a zero. */

export const UNKNOWN = "–";

/** @type {(value: number | null | undefined, decimals?: number) => string} */
export const number = (value, decimals = 0) =>
	typeof value === "number" && Number.isFinite(value)
		? value.toFixed(decimals).replace(/^-(?=[0.]*$)/, "")
		: UNKNOWN;

/** @param {number} seconds */
export function duration(seconds) {
	const whole = Math.floor(seconds);
	if (!Number.isFinite(whole)) return UNKNOWN;
	if (whole < 60) return `${whole} s`;
	if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
	return `${Math.floor(whole / 3600)} h ${Math.floor(whole / 60) % 60} min`;
}

/** @param {number} seconds Short, for a badge. */
export function age(seconds) {
	if (!Number.isFinite(seconds)) return "never";
	if (seconds < 10) return `${number(Math.floor(seconds * 10) / 10, 1)} s`;
	if (seconds < 120) return `${Math.floor(seconds)} s`;
	return seconds < 7200 ? `${Math.floor(seconds / 60)} min` : `${Math.floor(seconds / 3600)} h`;
}

/** @param {number} length */
export const metres = (length) =>
	length >= 1000 ? `${Number((length / 1000).toFixed(2))} km` : `${number(length)} m`;

/** @param {LatLon} place */
export const latLon = ({ lat, lon }) => `${number(lat, 6)}, ${number(lon, 6)}`;

/** @param {string} word Such as return_home. */
export const words = (word) => plainWords(word).replaceAll("_", " ");

/** @type {Record<string, string>} Causes of failsafes, and warnings, as links report them. */
const FAILSAFES = {
	rc_link_lost: "the pilot's radio is lost",
	emergency_landing: "emergency landing",
	position_lost: "its position is lost",
	motors_off: "its motors are off",
	station_link_lost: "it has lost contact with the station",
	battery_low: "its battery is low",
	battery_critical: "its battery is nearly empty",
	fence_breach: "it has crossed its own fence",
	unknown_cause: "it has not said why",
	duplicate_sysid: "another vehicle has its system ID",
	no_ground_station_failsafe: "it has no failsafe for losing the station",
};
const FAILSAFE = new RegExp(
	`\\b(${Object.keys(FAILSAFES).join("|")})\\b|(?<=failsafe: |stopped by \\S+ \\()[a-z_]+`,
	"g",
);

/** @param {string} text With the code of each failsafe, warning and stop put into words. */
export const plainWords = (text) =>
	text.replace(FAILSAFE, (code) =>
		Object.hasOwn(FAILSAFES, code) ? FAILSAFES[code] : code.replaceAll("_", " "),
	);

/** A plain first word, which a name such as iNAV, quad1 or mspd is not. */
const FIRST_WORD =
	/^(?!(msp|job|fleet|broker|rovecomm|camera|sitelink)d\b)[a-z](?=[a-z']*([ ,.:;]|$))/;

/** @param {string} text */
export const sentence = (text) =>
	plainWords(text).replace(FIRST_WORD, (letter) => letter.toUpperCase());

/** @type {(count: number, noun: string) => string} */
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

/** @param {string | number} when In the device's zone, with the date unless it is today's. */
export function time(when) {
	const date = new Date(when);
	if (Number.isNaN(date.getTime())) return UNKNOWN;
	const isToday = date.toDateString() === new Date().toDateString();
	return isToday ? TIME.format(date) : `${DATE.format(date)} ${TIME.format(date)}`;
}

/**
 * When the device's day begins, or that of so many days later, as the API writes a time.
 * @type {(day: string, later: number) => string} Empty for no day, and while a year is being typed.
 */
export function midnight(day, later) {
	const date = new Date(`${day}T00:00`);
	date.setDate(date.getDate() + later);
	return date.getTime() > 0 ? date.toISOString().replace(".000", "") : "";
}

/** The API's names for operators, actions and arguments, in words. */
import { plugins } from "../core/events.js";
import { plural, sentence, words } from "../core/format.js";

/** Dispatch must fail a job to turn its vehicle back, but nothing went wrong. @param {unknown} message */
export const isCallBack = (message) => /^(failed: )?called back: /.test(`${message}`);

/** Operators that are no people, by the name that the API gives them. */
export const actors = () =>
	new Map([
		["px4", "the vehicle"],
		["fleet-api", "Muster"],
		...plugins.value.map(
			({ operator, name }) => /** @type {const} */ ([operator, `the ${name} plugin`]),
		),
	]);

/** @param {string} operator */
export const actorName = (operator) => actors().get(operator) ?? operator;

/** @param {string} command Such as return_home, or a plugin's patrol.turn_skipped. */
export const actionName = (command) => sentence(words(command).replace(".", ": "));

/** @type {(value: unknown) => string} */
function argumentText(value) {
	const isPoint = (/** @type {any} */ each) => Array.isArray(each) || each?.lat !== undefined;
	if (Array.isArray(value) && value.every(isPoint)) return plural(value.length, "point");
	if (typeof value === "boolean") return value ? "yes" : "no";
	return typeof value === "string" ? value : JSON.stringify(value);
}

/** @type {(args?: Record<string, any> | null) => [string, string][]} Each as its name and value. */
export const argumentsOf = (args) =>
	Object.entries(args ?? {})
		.filter(([, value]) => value !== null && value !== "")
		.map(([name, value]) => [
			sentence(words(name.replace(/_(m|s)$/, " ($1)"))),
			argumentText(value),
		]);

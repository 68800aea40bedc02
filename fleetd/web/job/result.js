/** How a job stands, and what it is called. */
import { plugins } from "../core/events.js";
import { sentence } from "../core/format.js";
import { h } from "../core/react.js";
import { usePart } from "../core/store.js";
import { Pill } from "../ui/kit.js";

/** @type {Record<string, import("../ui/kit.js").Tone>} */
export const RESULT_TONES = { completed: "ok", stopped: "warn", failsafe: "bad", failed: "bad" };

/** A plugin can only say "failed" of a job that it gives up because a person asked it to. @param {Job} job */
export const isCalledBack = ({ result, reason }) =>
	result === "failed" && reason.startsWith("called back: ");

/** @param {{job: Job}} props */
export function Result({ job }) {
	const { result, paused } = job;
	if (isCalledBack(job)) return h(Pill, null, "Called back");
	if (result) return h(Pill, { tone: RESULT_TONES[result] }, sentence(result));
	return h(Pill, { tone: paused ? "warn" : "busy" }, paused ? "Paused" : "Running");
}

/** @param {string | null | undefined} id */
export const usePlugin = (id) => usePart(plugins, (all) => all.find((plugin) => plugin.id === id));

/** A plugin that has been removed is known by its id. @param {string} id */
export const nameOf = (id) => plugins.value.find((plugin) => plugin.id === id)?.name ?? id;

/** @param {Job} job Whole seconds from its start to its end, or to now. */
export const secondsOf = ({ started, ended }) =>
	Math.max(0, Math.floor(((ended ? Date.parse(ended) : Date.now()) - Date.parse(started)) / 1000));

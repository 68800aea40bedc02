/** A job's flight logs as one row of samples. */

/**
 * @typedef {object} Sample
 * @property {number} at Unix milliseconds.
 * @property {boolean} afterGap Nothing is known between the sample before and this one.
 * @property {Maybe} lat
 * @property {Maybe} lon
 * @property {Maybe} heading_deg
 * @property {Maybe} height_m
 * @property {Maybe} speed_m_s
 * @property {Maybe} battery_percent
 * @property {Maybe} voltage_v
 */
/** @typedef {{started_ms: number, columns: string[], samples: Maybe[][], gaps: number[][]}} Log */

/** @type {(log: Log) => Sample[]} */
export function samplesOf({ started_ms, columns, samples, gaps }) {
	let gap = 0;
	return samples.map((row, index) => {
		const named = /** @type {any} */ (
			Object.fromEntries(columns.map((name, at) => [name, row[at]]))
		);
		const passed = gap;
		while (gap < gaps.length && gaps[gap][0] < named.seconds) gap++;
		return {
			...named,
			at: started_ms + named.seconds * 1000,
			afterGap: index === 0 || gap > passed,
		};
	});
}

/**
 * The unbroken stretches in which a value is known, so that no line crosses a gap.
 * @type {(samples: Sample[], name: keyof Sample) => Sample[][]}
 */
export function stretchesOf(samples, name) {
	/** @type {Sample[][]} */
	const stretches = [];
	samples.forEach((sample, index) => {
		if (sample[name] === null) return;
		if (sample.afterGap || samples[index - 1][name] === null) stretches.push([]);
		stretches[stretches.length - 1].push(sample);
	});
	return stretches;
}

/** @type {(samples: Sample[], at: number) => Sample | null} The last one up to then; null in a gap. */
export function sampleAt(samples, at) {
	const index = samples.findLastIndex((sample) => sample.at <= at);
	const sample = samples[index];
	return !sample || (sample.at < at && samples[index + 1]?.afterGap) ? null : sample;
}

/** Prints what node:test found the way Check does. */
export default async function* report(events) {
	let checks = 0;
	let failures = 0;
	for await (const { type, data } of events) {
		if (type === "test:pass" || type === "test:fail") checks++;
		if (type === "test:pass" && data.skip) yield `SKIP ${data.name}: ${data.skip}\n`;
		if (type === "test:fail") {
			const cause = data.details.error.cause ?? data.details.error;
			failures++;
			yield `FAILED ${data.name}\n${cause.stack ?? cause}\n`;
		}
		if (type === "test:diagnostic" && data.message.startsWith("Error")) yield `${data.message}\n`;
	}
	const share = Math.floor((100 * (checks - failures)) / checks);
	yield `${share}%: Checks: ${checks}, Failures: ${failures}, Errors: 0\n`;
}

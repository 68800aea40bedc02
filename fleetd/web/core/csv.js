/** @param {unknown} value */
function cell(value) {
	if (typeof value === "number") return String(value);
	// A spreadsheet would run text that starts like a formula, also where it splits at semicolons.
	const text = String(value ?? "").replace(/(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g, "$1'");
	return `"${text.replaceAll('"', '""')}"`;
}

/** @param {unknown[][]} rows The first is the header. */
export const csvFile = (rows) =>
	new Blob(["\ufeff", ...rows.map((row) => `${row.map(cell).join(",")}\r\n`)]);

/** The page's readers and writers of text, which need no browser. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { readLatLon, readOffset } from "../../fleetd/web/core/coordinates.js";
import { csvFile } from "../../fleetd/web/core/csv.js";

test("a latitude and a longitude are read as people write them", () => {
	const forms = [
		"-33.5, 70.25",
		"-33.5 70.25",
		"-33.5,70.25",
		" (−33.5,\u00a070.25) ",
		"-33.5\t70.25",
		"-33,5; 70,25",
		"-33,5 70,25",
		"-33,5, 70,25",
		"33.5S 70.25E",
		"33.5° s, 70.25° e",
		"S33.5 E70.25",
		"70.25E 33.5S",
		`33°30'00"S 70°15'00.0"E`,
		"S 33° 30.0′ E 70° 15.0′",
		"-33 30, 70 15",
	];
	for (const form of forms) assert.deepEqual(readLatLon(form), { lat: -33.5, lon: 70.25 }, form);
	assert.deepEqual(readLatLon("-0 30, 0"), { lat: -0.5, lon: 0 });
});

test("what is unclear is refused", () => {
	const forms = ["", "47", "47,5", "47,5,8,25", "47 8 450", "47, 8, 450", "47N 8N", "-47S 8E"];
	for (const form of [...forms, "1e1, 8", "0x10, 8", "47 61, 8", "47.5 30, 8", "47,", "a, b"])
		assert.throws(() => readLatLon(form), /Type a latitude/, form);
	assert.throws(() => readLatLon("120, 47"), /comes first/);
	assert.throws(() => readLatLon("47, 181"), /longitude/);
});

test("metres from home are read too", () => {
	for (const form of ["40, -25", "40,-25", "40 -25", "40 m, -25 m", "40N 25W", "25 W, 40 N"])
		assert.deepEqual(readOffset(form), { north: 40, east: -25 }, form);
	assert.deepEqual(readOffset("40,250"), { north: 40, east: 250 });
	assert.throws(() => readOffset("1,200 300"), /thousands/);
	assert.throws(() => readOffset("60000, 0"), /50 km/);
});

test("no text in a CSV file starts a formula, and numbers stay numbers", async () => {
	const row = ["=1+1", " +1", "-1", "@A1", "\t=1", 'a "b"', "a\n=1", -1.5, null];
	assert.equal(
		await csvFile([row]).text(),
		`"'=1+1","' +1","'-1","'@A1","'\t=1","a ""b""","a\n'=1",-1.5,""\r\n`,
	);
});

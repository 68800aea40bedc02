/** An MBTiles file for a test. */
import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A PNG of one pixel in this colour. */
export const TILE_COLOUR = [0, 128, 64];
export const TILE = Buffer.from(
	"iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGNgaHAAAAFEAMERbpc7AAAAAElFTkSuQmCC",
	"base64",
);

/** Zoom 15 around 47 N 8 E, with its rows counted from the south as the format has them. */
export function makeTiles() {
	const path = join(mkdtempSync(join(tmpdir(), "tiles-")), "field.mbtiles");
	const script = `
		CREATE TABLE metadata (name, value);
		INSERT INTO metadata VALUES ('attribution', '&copy; <a href="x">Test</a> <b>tiles</b>');
		CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data);
		INSERT INTO tiles SELECT 15, x.value, 32767 - y.value, x'${TILE.toString("hex")}'
		FROM generate_series(17110, 17114) x, generate_series(11523, 11527) y;`;
	execFileSync("sqlite3", [path, script]);
	return path;
}

/** `window.Muster`: what a screen gets beyond DroneOS's contract. See muster-screens(7). */
export { useApi } from "../../core/api.js";
export * as format from "../../core/format.js";
export { offsetOf, placeAt } from "../../core/geo.js";
export { h, useEffect, useState } from "../../core/react.js";
export {
	Button,
	Check,
	Facts,
	Field,
	Form,
	Input,
	Note,
	Pill,
	Problem,
	Section,
	Select,
	Table,
} from "../../ui/kit.js";
export { reportPath } from "../calls.js";
export { latest, useDraft, useUndo } from "./data.js";
export { useShapes } from "./drawing.js";
export { JobForm, startJob, useArguments } from "./form.js";
export { GroundRouteEditor, pairsOf } from "./ground-route.js";
export { fromHome, inMetres, lengthOf, PlacePicker, pointsOf, RouteEditor } from "./places.js";
export { Figures, JobReport, Photo, reportParts } from "./report.js";

import { h } from "../core/react.js";
import { Page } from "../ui/kit.js";

/** @param {{path: string[]}} _props What follows #/reports. */
export function ReportsView(_props) {
	return h(Page, { title: "Reports" });
}

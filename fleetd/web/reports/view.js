import { h } from "../core/react.js";
import { JobPage } from "./job.js";
import { JobList } from "./list.js";

/** @param {{path: string[]}} props What follows #/reports. */
export const ReportsView = ({ path: [id] }) => (id ? h(JobPage, { key: id, id }) : h(JobList));

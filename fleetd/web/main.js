import { App } from "./app.js";
import { h } from "./core/react.js";

/** @type {any} Its types are in react-dom/client, which a classic script has no name for. */
const dom = ReactDOM;
dom.createRoot(document.getElementById("root")).render(h(App));

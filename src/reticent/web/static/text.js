import { h } from "./dom.js";
export const textScreen = () => h("div");

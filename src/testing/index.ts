export { call, calls, pass, plan, revise, type Script } from "./script.js";
export { scriptedModel } from "./scripted-model.js";

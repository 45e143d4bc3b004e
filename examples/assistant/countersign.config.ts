import { defineConfig, type Plan } from "countersign";
import { getWeather } from "./get-weather.js";

const { SEARXNG_URL: searxngUrl, TAVILY_API_KEY: tavilyKey } = process.env;
const search = searxngUrl ? { searxngUrl } : tavilyKey ? { tavilyKey } : false;

/** One agent step is a ReAct agent, so no model call is spent on planning. */
const plan: Plan = {
  steps: [
    {
      id: "assist",
      title: "Answer, with tools",
      role: "assistant",
      task: "Do what the goal asks.",
      allow: {
        calculate: {},
        get_weather: {},
        ...(search && { search_web: {} }),
        write_file: { path: "out/*.md" },
      },
    },
  ],
};

export default defineConfig({
  workspace: ".",
  storage: ".countersign",
  tools: [getWeather],
  builtins: { search_web: search },
  roles: {
    assistant: {
      instructions: [
        "You are a general assistant. Use a tool for every sum and for the weather, and name the place that it found.",
        search
          ? "For research, search the web, and save a report in out/ that ends with the URLs of its sources."
          : "You cannot search the web. If the goal needs that, give up, and say to set SEARXNG_URL or TAVILY_API_KEY.",
      ].join("\n"),
    },
  },
  planner: plan,
});

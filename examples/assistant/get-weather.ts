import { defineTool } from "countersign";
import { z } from "zod";

const GEOCODING_URL = process.env.OPEN_METEO_GEOCODING_URL || "https://geocoding-api.open-meteo.com";
const FORECAST_URL = process.env.OPEN_METEO_FORECAST_URL || "https://api.open-meteo.com";

/** The WMO codes that Open-Meteo uses, by the highest code of each kind. */
const CONDITIONS: [number, string][] = [
  [0, "clear"],
  [1, "mainly clear"],
  [2, "partly cloudy"],
  [3, "overcast"],
  [48, "fog"],
  [55, "drizzle"],
  [57, "freezing drizzle"],
  [65, "rain"],
  [67, "freezing rain"],
  [77, "snow"],
  [82, "rain showers"],
  [86, "snow showers"],
  [95, "thunderstorm"],
  [99, "thunderstorm with hail"],
];

// The service leaves out empty fields, and so `results` itself when nothing matches.
const placesSchema = z.object({
  results: z
    .array(
      z.object({
        name: z.string(),
        admin1: z.string().optional(),
        country: z.string().optional(),
        latitude: z.number(),
        longitude: z.number(),
      }),
    )
    .default([]),
});

const forecastSchema = z.object({
  current: z.object({
    time: z.string(),
    temperature_2m: z.number(),
    wind_speed_10m: z.number(),
    weather_code: z.number(),
  }),
});

interface Weather {
  place: string;
  localTime: string;
  conditions: string;
  temperatureC: number;
  windKmh: number;
}

async function get<Reply>(url: string, schema: z.ZodType<Reply>, signal: AbortSignal): Promise<Reply> {
  const response = await fetch(url, { signal });
  const body: unknown = await response.json().catch(() => undefined);
  if (!response.ok) {
    const { status } = response;
    const reason = z.object({ reason: z.string() }).safeParse(body).data?.reason ?? response.statusText;
    // An error with a `status` such as 429 or 503 is tried again.
    throw Object.assign(new Error(`Open-Meteo answered ${status}: ${reason}`), { status });
  }
  const reply = schema.safeParse(body);
  if (!reply.success) throw new Error("The reply is not Open-Meteo's. Check the OPEN_METEO_ variables.");
  return reply.data;
}

export const getWeather = defineTool({
  name: "get_weather",
  description: "The weather now in a city. Returns { place, localTime, conditions, temperatureC, windKmh }.",
  schema: z.object({
    city: z.string().trim().min(2).describe("Its English name alone, such as Beijing."),
    countryCode: z.string().length(2).optional().describe("Such as US, to choose among cities of one name."),
  }),
  effect: "none",
  cacheTtlMs: 10 * 60_000,
  timeoutMs: 20_000,
  async run({ city, countryCode }, { signal }): Promise<Weather> {
    const search = new URLSearchParams({ name: city, ...(countryCode && { countryCode: countryCode.toUpperCase() }) });
    const [place] = (await get(`${GEOCODING_URL}/v1/search?${search}`, placesSchema, signal)).results;
    if (!place) throw new Error(`No place is called "${city}". Give the city's English name, with nothing after it.`);
    const query = new URLSearchParams({
      latitude: `${place.latitude}`,
      longitude: `${place.longitude}`,
      current: "temperature_2m,wind_speed_10m,weather_code",
      timezone: "auto",
    });
    const { current } = await get(`${FORECAST_URL}/v1/forecast?${query}`, forecastSchema, signal);
    return {
      place: [...new Set([place.name, place.admin1, place.country])].filter(Boolean).join(", "),
      localTime: current.time,
      conditions: CONDITIONS.find(([highest]) => current.weather_code <= highest)?.[1] ?? "unknown",
      temperatureC: current.temperature_2m,
      windKmh: current.wind_speed_10m,
    };
  },
});

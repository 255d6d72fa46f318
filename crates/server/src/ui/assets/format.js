// Figures and codes, as people read them.

const number = (options) => new Intl.NumberFormat("en-US", options).format;
const UNKNOWN = "–";
const cents = number({ style: "currency", currency: "USD" });
const fractions = number({ style: "currency", currency: "USD", maximumSignificantDigits: 2 });
const share = number({ style: "percent", maximumFractionDigits: 1 });
const digits = number({ maximumSignificantDigits: 2 });

export const count = number();
export const short = number({ notation: "compact", maximumSignificantDigits: 3 });
export const percent = (value) => (Number.isFinite(value) ? share(value) : UNKNOWN);

export function money(dollars) {
  if (dollars == null) return "unknown";
  return dollars !== 0 && Math.abs(dollars) < 0.1 ? fractions(dollars) : cents(dollars);
}

export function latency(milliseconds) {
  if (!Number.isFinite(milliseconds)) return UNKNOWN;
  if (milliseconds >= 1000) return `${digits(milliseconds / 1000)} s`;
  return `${milliseconds < 10 ? digits(milliseconds) : Math.round(milliseconds)} ms`;
}

const date = (options) => (time) => new Date(time).toLocaleString("en-US", options);
const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const utcDay = date({ month: "short", day: "numeric", timeZone: "UTC" });
export const hour = date({ weekday: "short", ...clock });
export const moment = date({ month: "short", day: "numeric", second: "2-digit", ...clock });
export const day = date({ dateStyle: "medium" });

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const words = (code) => code.replaceAll("_", " ");
export const keyName = (key) => key.key_alias ?? key.key_name;
export const callerName = ({ metadata, api_key }) =>
  metadata.user_api_key_alias ?? metadata.user_api_key_name ?? api_key.slice(0, 8);
export const teamName = (team) => team.team_alias ?? team.team_id;

const REASONS = {
  already_compressed: "it is already compressed",
  below_min_chars: "it is shorter than min_chars_to_compress",
  engine_failed: "the engine failed on it",
  excluded_tool: "its tool is in exclude_tools",
  failed: "compression failed",
  file_read: "it is a file that the agent may edit",
  instructions: "it holds instructions",
  no_query: "there is no question to judge it by",
  no_room_for_retrieval: "the model cannot be given the retrieval tool",
  not_worth_cutting: "it is too short or dense for cutting to pay",
  ratio_unreachable: "no part of it fits the ratio",
  read_by_program: "a program reads it",
  request_needs_all: "the request needs all of it",
  retrieved: "the model fetched it back",
  source_code: "it is source code",
  within_target: "it already meets the target",
};
export const reason = (code) => REASONS[code] ?? words(code);

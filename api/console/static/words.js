// The console's language. English stands in the code, and ja.json maps each sentence of it to Japanese.

const preferred = localStorage.getItem("daicho.language") ?? navigator.language;
export const language = preferred.startsWith("ja") ? "ja" : "en";
const locale = navigator.language.startsWith(language) ? navigator.language : language;
const translations = language === "ja" ? await (await fetch("console/ja.json")).json() : {};
document.documentElement.lang = language;

/** Translates a sentence, and puts `values` in place of its {names}. */
export function t(sentence, values = {}) {
  return (translations[sentence] ?? sentence).replace(/\{(\w+)\}/g, (_, name) =>
    typeof values[name] === "number" ? number(values[name]) : values[name],
  );
}

/** Japanese has one form, which ja.json files under the English plural. */
export function plural(n, one, many) {
  return t(n === 1 && language === "en" ? one : many, { n });
}

export function list(phrases) {
  return new Intl.ListFormat(locale).format(phrases);
}

export function number(value, digits) {
  const exactly = { minimumFractionDigits: digits, maximumFractionDigits: digits ?? 1 };
  return value === null ? "–" : value.toLocaleString(locale, exactly);
}

export function signed(value) {
  return value.toLocaleString(locale, {
    signDisplay: "exceptZero",
    minimumFractionDigits: 2,
    maximumFractionDigits: 2,
  });
}

export function percent(share) {
  return share === null ? "–" : share.toLocaleString(locale, { style: "percent", maximumFractionDigits: 1 });
}

export function compact(value) {
  return value.toLocaleString(locale, { notation: "compact", maximumSignificantDigits: 3 });
}

export function date(time) {
  return new Date(time).toLocaleDateString(locale, { dateStyle: "medium" });
}

export function dateTime(time) {
  return new Date(time).toLocaleString(locale, { dateStyle: "medium", timeStyle: "short" });
}

/** A day of the health series, which is one of UTC wherever the reader is. */
export function utcDay(day) {
  return new Date(day).toLocaleDateString(locale, { month: "short", day: "numeric", timeZone: "UTC" });
}

export function utcDate(day) {
  return new Date(day).toLocaleDateString(locale, { dateStyle: "medium", timeZone: "UTC" });
}

/** A time as a `datetime-local` input holds it. */
export function localInput(time) {
  if (!time) return "";
  const moment = new Date(time);
  return new Date(moment - moment.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

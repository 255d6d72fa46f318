//! Moments and periods, as the management API and the database spell them.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, NaiveDate, SecondsFormat};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub const SECOND: i64 = 1_000_000;
pub const HOUR: i64 = 3600 * SECOND;
pub const DAY: i64 = 24 * HOUR;
const UNITS: [(&str, i64); 6] =
    [("s", SECOND), ("m", 60 * SECOND), ("h", HOUR), ("d", DAY), ("w", 7 * DAY), ("mo", 30 * DAY)];
const LONGEST_PERIOD: i64 = 100 * 365 * DAY;

/// Microseconds since 1970. In JSON it is RFC 3339, in UTC.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Moment(pub i64);

impl Moment {
    pub const NEVER: Self = Self(i64::MAX);

    pub fn now() -> Self {
        SystemTime::now().into()
    }

    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_micros() as i64))
    }

    /// The start of the `span` that holds this moment, such as its [`DAY`].
    pub fn floor(self, span: i64) -> Self {
        Self(self.0 - self.0.rem_euclid(span))
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / SECOND as f64
    }

    /// As in `2027-01-31`.
    pub fn date(self) -> String {
        DateTime::from_timestamp_micros(self.0).unwrap_or_default().date_naive().to_string()
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self(0).plus(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default())
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let time = DateTime::from_timestamp_micros(self.0).unwrap_or_default();
        formatter.write_str(&time.to_rfc3339_opts(SecondsFormat::Micros, true))
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = match text.parse::<NaiveDate>() {
            Ok(date) => Ok(date.and_time(Default::default()).and_utc()),
            Err(_) => DateTime::parse_from_rfc3339(text).map(|time| time.to_utc()),
        };
        time.map(|time| Self(time.timestamp_micros()))
            .map_err(|_| "expected a date such as 2027-01-31, or 2027-01-31T09:30:00Z")
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// A length of time as LiteLLM writes it, such as `30d`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period {
    written: String,
    micros: i64,
}

impl Period {
    pub const EXPECTED: &str =
        "a whole number above 0 with s, m, h, d, w or mo, such as 30d, of at most 100 years";

    pub fn duration(&self) -> Duration {
        Duration::from_micros(self.micros as u64)
    }

    /// When the current period ends, if the first began at `origin`.
    pub fn next_end(&self, origin: Moment, now: Moment) -> Moment {
        Moment(origin.0 + ((now.0 - origin.0).max(0) / self.micros + 1) * self.micros)
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let micros = UNITS.iter().find_map(|(unit, micros)| {
            written.strip_suffix(unit)?.parse::<i64>().ok()?.checked_mul(*micros)
        });
        match micros {
            Some(micros @ 1..=LONGEST_PERIOD) => Ok(Self { written, micros }),
            _ => Err(format!("expected {}", Self::EXPECTED)),
        }
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_needs_a_known_unit_and_a_sensible_length() {
        let seconds = |text: &str| Some(Period::try_from(text.to_owned()).ok()?.micros / SECOND);
        assert_eq!(["30s", "2m", "1mo"].map(seconds), [Some(30), Some(120), Some(2_592_000)]);
        for text in ["", "d", "0s", "-1d", "1.5h", "7", "1y", "9999999999999999d"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }

    #[test]
    fn periods_follow_each_other_from_their_origin() {
        let day = Period::try_from("1d".to_owned()).unwrap();
        let ends = [0, 5, DAY + 4, DAY + 5].map(|now| day.next_end(Moment(5), Moment(now)).0);
        assert_eq!(ends, [DAY + 5, DAY + 5, DAY + 5, 2 * DAY + 5]);
    }
}

//! Takes typed settings out of a mapping, and accounts for every key that is left.

use std::cell::RefCell;
use std::time::Duration;

use serde_json::{Map, Value};

use super::yaml::Lines;
use super::{Embedding, Environment, Finding, foreign};
use crate::spelling;
use crate::tuning::{Recipe, Tuning};

const LONGEST_DURATION: Duration = Duration::from_secs(365 * 24 * 3600);

/// A type that a setting can have. Text is accepted for any scalar, as the environment gives it.
pub trait Setting: Sized {
    const EXPECTED: &str;

    fn read(value: &Value) -> Option<Self>;
}

impl Setting for String {
    const EXPECTED: &str = "text (put a number or a word such as `no` in quotes)";

    fn read(value: &Value) -> Option<Self> {
        value.as_str().map(str::to_owned)
    }
}

impl Setting for bool {
    const EXPECTED: &str = "true or false";

    fn read(value: &Value) -> Option<Self> {
        value.as_bool().or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
    }
}

impl Setting for f64 {
    const EXPECTED: &str = "a number such as 4 or 0.5";

    fn read(value: &Value) -> Option<Self> {
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).filter(|number| number.is_finite())
    }
}

impl Setting for usize {
    const EXPECTED: &str = "a whole number, 0 or more";

    fn read(value: &Value) -> Option<Self> {
        f64::read(value).filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|number| number as usize)
    }
}

impl Setting for Duration {
    const EXPECTED: &str = "a number of seconds, above 0 and at most a year";

    fn read(value: &Value) -> Option<Self> {
        let duration = Self::try_from_secs_f64(f64::read(value)?).ok()?;
        (!duration.is_zero() && duration <= LONGEST_DURATION).then_some(duration)
    }
}

impl Setting for Vec<String> {
    const EXPECTED: &str = "a name or a list of names";

    fn read(value: &Value) -> Option<Self> {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        items.iter().map(String::read).collect()
    }
}

impl Setting for Map<String, Value> {
    const EXPECTED: &str = "a mapping of keys to values";

    fn read(value: &Value) -> Option<Self> {
        value.as_object().cloned()
    }
}

pub fn key_path(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}

pub fn item_path(parent: &str, index: usize) -> String {
    format!("{parent}[{index}]")
}

/// What all the sections of one document share.
pub struct Reader<'a> {
    env: Environment<'a>,
    lines: Lines,
    notices: RefCell<Vec<Finding>>,
}

impl<'a> Reader<'a> {
    pub fn new(env: Environment<'a>, lines: Lines) -> Self {
        Self { env, lines, notices: RefCell::default() }
    }

    pub fn root(&self, value: Value) -> Result<Section<'_>, Finding> {
        self.section(String::new(), value)
    }

    /// The notices in the file's order, with one for a setting that several list entries repeat.
    pub fn into_notices(self) -> Vec<Finding> {
        let mut notices = self.notices.into_inner();
        notices.sort_by_key(|notice| notice.line);
        let mut seen = std::collections::HashSet::new();
        notices.retain(|notice| {
            seen.insert((notice.key.replace(char::is_numeric, ""), notice.message.clone()))
        });
        notices
    }

    fn section(&self, path: String, value: Value) -> Result<Section<'_>, Finding> {
        let entries = match value {
            Value::Object(entries) => entries,
            Value::Null => Map::new(),
            _ => return Err(self.finding(path, "expected a mapping of keys to values".into())),
        };
        Ok(Section { reader: self, path, entries, known: Vec::new() })
    }

    /// A missing key is reported at the line of the nearest section that exists.
    fn finding(&self, key: String, message: String) -> Finding {
        let mut paths = std::iter::successors(Some(key.as_str()), |path| {
            path.rsplit_once('.').map(|(parent, _)| parent)
        });
        let line = paths.find_map(|path| self.lines.get(path)).copied();
        Finding { line, key, message }
    }
}

/// A mapping whose settings are taken out one by one. A null counts as unset.
pub struct Section<'a> {
    reader: &'a Reader<'a>,
    path: String,
    entries: Map<String, Value>,
    known: Vec<&'static str>,
}

impl<'a> Section<'a> {
    pub fn finding(&self, key: &str, message: impl Into<String>) -> Finding {
        self.reader.finding(key_path(&self.path, key), message.into())
    }

    /// Tells the user that a setting has no effect.
    pub fn ignore(&self, key: &str, why: &str) {
        self.reader.notices.borrow_mut().push(self.finding(key, format!("ignored: {why}")));
    }

    /// A variable's value, unless it is empty.
    pub fn env(&self, name: &str) -> Option<String> {
        (self.reader.env)(name).filter(|value| !value.is_empty())
    }

    /// A setting as written, with no `os.environ/` replaced.
    pub fn peek(&self, key: &str) -> Option<&Value> {
        self.entries.get(key).filter(|value| !value.is_null())
    }

    /// Takes a setting as written.
    pub fn remove(&mut self, key: &'static str) -> Value {
        self.known.push(key);
        self.entries.remove(key).unwrap_or_default()
    }

    pub fn take<T: Setting>(&mut self, key: &'static str) -> Result<Option<T>, Finding> {
        let mut value = self.remove(key);
        if value.is_null() {
            return Ok(None);
        }
        self.substitute(key, &mut value)?;
        let mistyped = || self.finding(key, format!("expected {}", T::EXPECTED));
        T::read(&value).map(Some).ok_or_else(mistyped)
    }

    pub fn take_or_env(
        &mut self,
        key: &'static str,
        variables: &[&str],
    ) -> Result<Option<String>, Finding> {
        Ok(self.take(key)?.or_else(|| variables.iter().find_map(|name| self.env(name))))
    }

    pub fn require(&mut self, key: &'static str) -> Result<String, Finding> {
        self.take::<String>(key)?.filter(|text| !text.trim().is_empty()).ok_or_else(|| {
            match self.entries.keys().find(|name| spelling::meant(name, [key]).is_some()) {
                Some(misspelt) => self.misspelt(misspelt, key),
                None => self.finding(key, "this setting is required"),
            }
        })
    }

    pub fn section(&mut self, key: &'static str) -> Result<Self, Finding> {
        let value = self.remove(key);
        self.reader.section(key_path(&self.path, key), value)
    }

    /// A section that must be there.
    pub fn require_section(&mut self, key: &'static str) -> Result<Self, Finding> {
        if self.peek(key).is_none() {
            self.require(key)?;
        }
        self.section(key)
    }

    pub fn sections(&mut self, key: &'static str) -> Result<Vec<Self>, Finding> {
        let path = key_path(&self.path, key);
        match self.remove(key) {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => (items.into_iter().enumerate())
                .map(|(at, item)| self.reader.section(item_path(&path, at), item))
                .collect(),
            _ => Err(self.finding(key, "expected a list, each entry starting with `- `")),
        }
    }

    /// Takes the compression options, and checks them where they stand.
    pub fn tuning(&mut self) -> Result<Tuning, Finding> {
        let tuning = Tuning {
            target_compression_ratio: self.take("target_compression_ratio")?,
            dynamic: self.take("dynamic")?,
            dynamic_min_ratio: self.take("dynamic_min_ratio")?,
            dynamic_max_ratio: self.take("dynamic_max_ratio")?,
            coarse: self.take("coarse")?,
            heuristic_chunking: self.take("heuristic_chunking")?,
            disable_placeholders: self.take("disable_placeholders")?,
            compress_code: self.take("compress_code")?,
            exclude_tools: self.take("exclude_tools")?,
            include_tools: self.take("include_tools")?,
            embedding: Embedding::read(self)?,
        };
        self.recipe(&tuning).map(|_| tuning)
    }

    pub fn recipe(&self, tuning: &Tuning) -> Result<Recipe, Finding> {
        tuning.recipe().map_err(|invalid| self.finding(invalid.key, invalid.reason))
    }

    /// Ends one of our own sections, where any other key is a mistake.
    pub fn finish(self) -> Result<(), Finding> {
        match self.entries.keys().next() {
            None => Ok(()),
            Some(key) => Err(match spelling::meant(key, self.known.iter().copied()) {
                Some(meant) => self.misspelt(key, meant),
                None => self.finding(key, "unknown setting"),
            }),
        }
    }

    /// Ends a section that may hold settings for other features of LiteLLM.
    pub fn finish_foreign(self) -> Result<(), Finding> {
        for (key, value) in &self.entries {
            if let Some(meant) = spelling::meant(key, self.known.iter().copied()) {
                return Err(self.misspelt(key, meant));
            }
            if Tuning::KEYS.contains(&key.as_str()) || key == "master_key" {
                return Err(self.finding(key, "this setting belongs in another section"));
            }
            if foreign::protects(key) && foreign::is_on(value) {
                return Err(self.finding(key, foreign::REFUSAL));
            }
            self.ignore(key, foreign::LACKING);
        }
        Ok(())
    }

    /// Ends a section by handing over the keys that are left.
    pub fn into_rest(mut self) -> Result<Map<String, Value>, Finding> {
        let mut rest = std::mem::take(&mut self.entries);
        rest.iter_mut().try_for_each(|(key, value)| self.substitute(key, value))?;
        Ok(rest)
    }

    fn misspelt(&self, key: &str, meant: &str) -> Finding {
        self.finding(key, format!("unknown setting: did you mean {meant}?"))
    }

    fn substitute(&self, key: &str, value: &mut Value) -> Result<(), Finding> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|v| self.substitute(key, v)),
            Value::Object(fields) => fields.values_mut().try_for_each(|v| self.substitute(key, v)),
            Value::String(text) if let Some(name) = text.strip_prefix("os.environ/") => {
                let unset = format!("the environment variable {name} is not set");
                *text = self.env(name).ok_or_else(|| self.finding(key, unset))?;
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

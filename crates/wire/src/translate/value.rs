//! JSON under construction, which borrows its long strings until it is written out once.

use std::borrow::Cow;

use super::text::Text;
use crate::json::Node;

#[derive(Debug, Clone)]
pub enum Value<'a> {
    /// Leaves out the field that holds it. This is what `None` becomes.
    Absent,
    /// Text that is JSON already.
    Raw(Cow<'a, str>),
    Text(Text<'a>),
    Array(Vec<Self>),
    Object(Vec<(&'static str, Self)>),
}

pub const NULL: Value = Value::Raw(Cow::Borrowed("null"));
pub const EMPTY_ARRAY: Value = Value::Array(Vec::new());

macro_rules! object {
    ($($name:tt: $value:expr),* $(,)?) => {
        $crate::translate::value::Value::Object(vec![$(($name, $value.into())),*])
    };
}
pub(super) use object;

impl<'a> Value<'a> {
    /// An array, or nothing if it would be empty.
    pub fn unless_empty(items: Vec<Self>) -> Self {
        if items.is_empty() { Self::Absent } else { Self::Array(items) }
    }

    /// This value, or nothing if it is an object with no field present.
    pub fn unless_hollow(self) -> Self {
        match &self {
            Self::Object(fields) if fields.iter().all(|(_, v)| v.is_absent()) => Self::Absent,
            _ => self,
        }
    }

    pub fn or_null(value: Option<impl Into<Self>>) -> Self {
        value.map_or(NULL, Into::into)
    }

    /// This object followed by the fields of another.
    pub fn and(mut self, more: Self) -> Self {
        if let (Self::Object(fields), Self::Object(more)) = (&mut self, more) {
            fields.extend(more);
        }
        self
    }

    /// This object with no fields but those named.
    pub fn only(mut self, names: &[&str]) -> Self {
        if let Self::Object(fields) = &mut self {
            fields.retain(|(name, _)| names.contains(name));
        }
        self
    }

    pub fn to_json(&self, expected_bytes: usize) -> String {
        let mut json = String::with_capacity(expected_bytes + expected_bytes / 16 + 256);
        self.write(&mut json);
        json
    }

    fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    fn write(&self, json: &mut String) {
        match self {
            Self::Absent => json.push_str("null"),
            Self::Raw(raw) => json.push_str(raw),
            Self::Text(text) => json.extend(["\"", text.escaped(), "\""]),
            Self::Array(items) => {
                json.push('[');
                for (at, item) in items.iter().enumerate() {
                    json.push_str(if at == 0 { "" } else { "," });
                    item.write(json);
                }
                json.push(']');
            }
            Self::Object(fields) => {
                json.push('{');
                let present = fields.iter().filter(|(_, value)| !value.is_absent());
                for (at, (name, value)) in present.enumerate() {
                    json.extend([if at == 0 { "\"" } else { ",\"" }, name, "\":"]);
                    value.write(json);
                }
                json.push('}');
            }
        }
    }
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

macro_rules! convert {
    ($($source:ty => |$value:ident| $converted:expr;)*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from($value: $source) -> Self {
                $converted
            }
        }
    )*};
}

convert! {
    Text<'a> => |text| Self::Text(text);
    &Text<'a> => |text| Self::Text(text.clone());
    &'a str => |plain| Self::Text(Text::new(plain));
    &'a String => |plain| Self::Text(Text::new(plain));
    String => |plain| Self::Text(Text::new(plain));
    Cow<'a, str> => |plain| Self::Text(Text::new(plain));
    &Node<'a> => |node| Self::Raw(node.raw().into());
    Vec<Value<'a>> => |items| Self::Array(items);
    bool => |flag| Self::Raw(if flag { "true" } else { "false" }.into());
    u64 => |number| Self::Raw(number.to_string().into());
    usize => |number| Self::Raw(number.to_string().into());
}

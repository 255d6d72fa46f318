use crate::segment::Grain;
use crate::{Error, Tokenizer};

/// The gentlest cut that dynamic mode makes unless told otherwise.
pub const DEFAULT_MIN_RATIO: f64 = 1.5;

/// The hardest cut that dynamic mode makes unless told otherwise.
pub const DEFAULT_MAX_RATIO: f64 = 10.0;

/// How small the result should be. A ratio always means "that many times smaller".
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    /// Cut hard for a pointed question and gently for a vague one.
    Dynamic {
        /// When unset, [`DEFAULT_MIN_RATIO`] applies but yields where cutting cannot pay or the
        /// request needs the whole text. A floor that is set holds.
        min_ratio: Option<f64>,
        /// When unset, [`DEFAULT_MAX_RATIO`], or the floor if that is higher.
        max_ratio: Option<f64>,
    },
    /// At most the input's tokens divided by this, markers included.
    Ratio(f64),
    /// At most this many tokens, markers included.
    Budget(usize),
}

impl Default for Target {
    fn default() -> Self {
        Self::Dynamic { min_ratio: None, max_ratio: None }
    }
}

impl Target {
    /// Turns the optional settings of a command line or a call into one checked target.
    pub fn from_settings(
        ratio: Option<f64>,
        budget: Option<usize>,
        min_ratio: Option<f64>,
        max_ratio: Option<f64>,
    ) -> Result<Self, Error> {
        let bound = min_ratio.map(|_| "min_ratio").or(max_ratio.map(|_| "max_ratio"));
        let target = match (ratio, budget, bound) {
            (Some(_), Some(_), _) => return Err(Error::ConflictingSettings("ratio", "budget")),
            (Some(_), _, Some(bound)) => return Err(Error::ConflictingSettings("ratio", bound)),
            (_, Some(_), Some(bound)) => return Err(Error::ConflictingSettings("budget", bound)),
            (Some(ratio), ..) => Self::Ratio(ratio),
            (_, Some(budget), _) => Self::Budget(budget),
            (None, None, _) => Self::Dynamic { min_ratio, max_ratio },
        };
        target.check().map(|()| target)
    }

    /// Refuses a ratio below 1 and bounds that cross.
    pub fn check(self) -> Result<(), Error> {
        let check = |name, ratio: Option<f64>| match ratio {
            Some(value) if !(value.is_finite() && value >= 1.0) => {
                Err(Error::RatioOutOfRange { name, value })
            }
            _ => Ok(()),
        };
        match self {
            Self::Budget(_) => Ok(()),
            Self::Ratio(ratio) => check("ratio", Some(ratio)),
            Self::Dynamic { min_ratio, max_ratio } => {
                check("min_ratio", min_ratio)?;
                check("max_ratio", max_ratio)?;
                match min_ratio.zip(max_ratio) {
                    Some((min, max)) if min > max => Err(Error::CrossedRatios { min, max }),
                    _ => Ok(()),
                }
            }
        }
    }
}

/// Everything that shapes a result besides the text and the query.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Options {
    /// How small the result should be.
    pub target: Target,
    /// Keep sentences, lines and small records whole. When false, also cut between their clauses
    /// and fields.
    pub coarse: bool,
    /// Mark each gap with what it leaves out. When false, only white space separates the parts.
    pub markers: bool,
    /// The vocabulary that budgets and counts refer to.
    pub tokenizer: Tokenizer,
}

impl Options {
    pub(crate) fn grain(&self) -> Grain {
        if self.coarse { Grain::Coarse } else { Grain::Fine }
    }
}

impl Default for Options {
    fn default() -> Self {
        Target::default().into()
    }
}

impl From<Target> for Options {
    fn from(target: Target) -> Self {
        Self { target, coarse: true, markers: true, tokenizer: Tokenizer::default() }
    }
}

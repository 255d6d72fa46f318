//! What each key and team has used: requests and tokens in the last minute, and money.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;

use super::{Account, Refusal};
use crate::clock::{Moment, SECOND};

const WINDOW_SECONDS: i64 = 60;

#[derive(Default)]
pub struct Meters(Mutex<HashMap<String, Meter>>);

#[derive(Default)]
struct Meter {
    requests: Window,
    tokens: Window,
    /// Billionths of a dollar, by the end of their budget period.
    spent: Vec<(Moment, i64)>,
}

impl Meter {
    fn spent(&mut self, resets: Moment) -> &mut i64 {
        let at = self.spent.iter().position(|(end, _)| *end == resets).unwrap_or_else(|| {
            let now = Moment::now();
            self.spent.retain(|(end, _)| *end > now);
            self.spent.push((resets, 0));
            self.spent.len() - 1
        });
        &mut self.spent[at].1
    }
}

/// The amounts of the last minute, by second.
#[derive(Default)]
struct Window {
    seconds: VecDeque<(i64, u64)>,
    sum: u64,
}

impl Window {
    fn add(&mut self, now: Moment, amount: u64) {
        let second = self.advance(now);
        self.sum += amount;
        match self.seconds.back_mut() {
            Some((last, sum)) if *last >= second => *sum += amount,
            _ => self.seconds.push_back((second, amount)),
        }
    }

    /// The seconds until the sum is below `limit`, unless it already is.
    fn wait(&mut self, now: Moment, limit: u64) -> Option<u32> {
        let (second, mut left) = (self.advance(now), self.sum);
        (left >= limit).then(|| {
            let frees = self.seconds.iter().find(|(_, amount)| {
                left -= amount;
                left < limit
            });
            frees.map_or(WINDOW_SECONDS, |(then, _)| then + WINDOW_SECONDS - second) as u32
        })
    }

    fn advance(&mut self, now: Moment) -> i64 {
        let second = now.0 / SECOND;
        while let Some((_, amount)) =
            self.seconds.pop_front_if(|(then, _)| *then + WINDOW_SECONDS <= second)
        {
            self.sum -= amount;
        }
        second
    }
}

impl Meters {
    /// Counts a request against every account, or against none if one has used this replica's share.
    pub fn admit<'a>(
        &self,
        accounts: impl Iterator<Item = Account<'a>> + Clone,
        replicas: u64,
        now: Moment,
    ) -> Result<(), Refusal> {
        let mut meters = self.0.lock();
        for Account { holder, id, rules } in accounts.clone() {
            let meter = find(&mut meters, id);
            for (limit, most, window) in [
                ("rpm_limit", rules.rpm_limit, &mut meter.requests),
                ("tpm_limit", rules.tpm_limit, &mut meter.tokens),
            ] {
                if let Some(wait) = most.and_then(|it| window.wait(now, it.div_ceil(replicas))) {
                    return Err(Refusal::Rate { holder, limit, wait });
                }
            }
        }
        accounts.for_each(|account| find(&mut meters, account.id).requests.add(now, 1));
        Ok(())
    }

    pub fn charge(&self, account: Account, tokens: u64, nanos: i64, now: Moment) {
        let mut meters = self.0.lock();
        let meter = find(&mut meters, account.id);
        meter.tokens.add(now, tokens);
        let spent = meter.spent(account.rules.resets(now));
        *spent = spent.saturating_add(nanos);
    }

    /// Takes in the database's sum, which has other replicas' spend but may lack our latest.
    pub fn learn(&self, account: &str, resets: Moment, nanos: i64) {
        let mut meters = self.0.lock();
        let spent = find(&mut meters, account).spent(resets);
        *spent = nanos.max(*spent);
    }

    /// The dollars spent in the current budget period.
    pub fn spend(&self, account: Account) -> f64 {
        let resets = account.rules.resets(Moment::now());
        crate::spend::dollars(*find(&mut self.0.lock(), account.id).spent(resets))
    }
}

fn find<'m>(meters: &'m mut HashMap<String, Meter>, account: &str) -> &'m mut Meter {
    if !meters.contains_key(account) {
        meters.insert(account.to_owned(), Meter::default());
    }
    meters.get_mut(account).expect("it was there or has been added")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::team::Rules;

    #[test]
    fn a_limit_frees_up_a_minute_after_each_request() {
        let (meters, rules) = (Meters::default(), Rules { rpm_limit: Some(2), ..Rules::new() });
        let key = [Account { holder: "key", id: "a", rules: &rules }];
        let waits = [0, 20, 30, 60, 61, 80].map(|second| {
            meters.admit(key.into_iter(), 1, Moment(second * SECOND)).err()?.retry_after()
        });
        assert_eq!(waits, [None, None, Some(30), None, Some(19), None]);
    }

    #[test]
    fn a_request_that_the_team_refuses_does_not_count_against_the_key() {
        let limit = |rpm| Rules { rpm_limit: Some(rpm), ..Rules::new() };
        let (meters, one, none) = (Meters::default(), limit(1), limit(0));
        let key = Account { holder: "key", id: "a", rules: &one };
        let team = Account { holder: "team", id: "b", rules: &none };
        assert!(meters.admit([key, team].into_iter(), 1, Moment(0)).is_err());
        assert!(meters.admit([key].into_iter(), 1, Moment(0)).is_ok());
    }
}

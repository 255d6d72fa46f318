//! Spends the budget: first on whole messages, then on the best segments of all the others.

use germane::Selector;

use super::draft::Draft;
use super::folds;
use super::inventory::{Inventory, Slot};
use super::repeats::Repeats;
use crate::conversation::Role;

/// The share of the room for the latest messages, whole, however little they match.
const RECENT_SHARE: f64 = 0.25;
/// The same for outputs that the model has not yet seen.
const UNSEEN_SHARE: f64 = 0.6;
/// The newest text counts this much more than the oldest.
const RECENCY_BONUS: f32 = 0.25;
/// Segments less likely than this are not bought to fill the budget up, so repeats stay out.
const LEAST_WORTH: f32 = 1e-18;

pub(super) fn budget(inventory: &Inventory, mut chances: Vec<f32>, repeats: &Repeats) -> Draft {
    // Other counters, LiteLLM's among them, find about a percent more in the same text.
    let (document, target) = (inventory.document, inventory.settings.target);
    let target = target - target / 64;
    repeats.defer_to_latest(&mut chances);
    let step = RECENCY_BONUS / chances.len() as f32;
    for (at, chance) in chances.iter_mut().enumerate() {
        *chance *= 1.0 - RECENCY_BONUS / 2.0 + step * at as f32;
    }
    let folds = folds::choose(inventory, &chances);
    let mut selector = Selector::new(document, &chances, true);
    let mut open = Vec::new();
    for (slot, &repeat) in inventory.slots.iter().zip(&repeats.of_slots) {
        let next_fold = folds.get(folds.partition_point(|fold| fold.end <= slot.message));
        let folded = next_fold.is_some_and(|fold| fold.contains(&slot.message));
        match slot.part {
            Some(part) if folded || slot.stub_tokens.is_none() => {
                selector.settle(document.part(part))
            }
            Some(part) if !repeat => open.push((slot, part)),
            _ => {}
        }
    }

    let floor = Draft::new(inventory, &folds, selector.kept());
    let Some(room) = target.checked_sub(floor.tokens) else { return floor };
    buy_whole(inventory, &chances, &open, room, &mut selector);
    // Estimates differ from exact counts, and each whole message gives its stub's tokens back.
    let mut draft = Draft::new(inventory, &folds, selector.kept());
    for _ in 0..3 {
        let slack = target.saturating_sub(draft.tokens);
        if slack <= target / 100 {
            break;
        }
        selector.buy(selector.spent() + slack - slack / 32, 0, LEAST_WORTH);
        draft = Draft::new(inventory, &folds, selector.kept());
    }
    while draft.tokens > target && !selector.is_empty() {
        selector.refund(draft.tokens - target);
        draft = Draft::new(inventory, &folds, selector.kept());
    }
    draft
}

/// Keeps whole the latest texts, and those whose share of the chances pays for their share of the room.
fn buy_whole(
    inventory: &Inventory,
    chances: &[f32],
    open: &[(&Slot, usize)],
    room: usize,
    selector: &mut Selector,
) {
    let last_reply = inventory.messages.iter().rposition(|message| message.role == Role::Assistant);
    let extra = |slot: &Slot| slot.tokens - slot.floor();
    let (mut spent, mut older) = (0, open);
    while let [rest @ .., (slot, part)] = older {
        let unseen = last_reply.is_some_and(|reply| slot.message > reply)
            && !inventory.messages[slot.message].outputs.is_empty();
        let share = if unseen { UNSEEN_SHARE } else { RECENT_SHARE };
        if (spent + extra(slot)) as f64 > room as f64 * share {
            break;
        }
        selector.buy_whole(*part);
        (spent, older) = (spent + extra(slot), rest);
    }
    let worth =
        |&(slot, part): &(&Slot, usize)| chance(inventory, chances, part) / extra(slot) as f32;
    let mut relevant: Vec<_> = older.iter().map(|text| (worth(text), text)).collect();
    relevant.retain(|(worth, _)| worth * room as f32 >= 1.0);
    relevant.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, &(slot, part)) in relevant {
        if spent + extra(slot) <= room {
            selector.buy_whole(part);
            spent += extra(slot);
        }
    }
}

/// The chance that a part, or its label, is what matters.
pub(super) fn chance(inventory: &Inventory, chances: &[f32], part: usize) -> f32 {
    let segments = inventory.document.part(part);
    chances[segments.start - 1..segments.end].iter().sum()
}

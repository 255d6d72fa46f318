//! Where there are too many messages for a stub each, lets one stub stand for a run of them.

use std::ops::Range;

use super::inventory::{Inventory, Slot};
use super::size::PER_MESSAGE;
use super::stub::Stub;
use crate::conversation::{Message, Role};

/// Messages keep their places until their stubs take this share of the room.
const CROWDED: f64 = 0.85;
/// After folding, the messages that keep their places may take this share as stubs.
const UNFOLDED_SHARE: f64 = 0.4;
/// The share of the room that is spent on keeping folds small enough to fetch.
const SPLITTING_SHARE: f64 = 0.1;
/// A smaller saving is not worth changing the conversation's shape, unless it meets the target.
const LEAST_SAVING: usize = 256;

/// Messages that stay or go together, such as calls with their outputs.
struct Unit {
    messages: Range<usize>,
    floor: usize,
    whole: usize,
    worth: f32,
    /// A fold never reaches beyond the units of one block.
    block: usize,
    folded: bool,
}

/// The runs of messages to replace with one stub each.
pub(super) fn choose(inventory: &Inventory, chances: &[f32]) -> Vec<Range<usize>> {
    let count = inventory.messages.len();
    let ranges = foldable(inventory);
    let foldable: usize =
        ranges.iter().map(|unit| inventory.tokens(unit.clone(), Slot::floor)).sum();
    let staying = inventory.tokens(0..count, Slot::floor) - foldable + inventory.tool_tokens(&[]);
    let room = inventory.settings.target.saturating_sub(staying + super::size::PER_CONVERSATION);
    if foldable as f64 <= room as f64 * CROWDED {
        return Vec::new();
    }
    let widest = Stub::for_messages(count, count, 99_999);
    let stub = PER_MESSAGE
        + inventory.settings.tokenizer.count(&widest.text(&widest.name))
        + Inventory::listing_tokens(&widest.name, inventory.settings);
    let mut units = units(inventory, ranges, chances, room, stub);
    let least = runs(&units).len() * stub;
    let saving = foldable.saturating_sub(least);
    let hopeless = least > room && saving < inventory.settings.target / 4;
    if (saving < LEAST_SAVING || hopeless) && !(least <= room && room < foldable) {
        return Vec::new();
    }

    let mut order: Vec<usize> = (0..units.len()).collect();
    order.sort_by(|&a, &b| units[b].worth.total_cmp(&units[a].worth));
    let (mut floor, mut whole) = (least, least);
    for at in order {
        let joins =
            |other: usize| units.get(other).is_some_and(|u| u.folded && u.block == units[at].block);
        // Taking a unit out of a run leaves two runs, one or none.
        let stubs = (usize::from(joins(at.wrapping_sub(1))) + usize::from(joins(at + 1))) * stub;
        let (new_floor, new_whole) =
            (floor + units[at].floor + stubs - stub, whole + units[at].whole + stubs - stub);
        if new_floor <= floor
            || new_floor as f64 <= room as f64 * UNFOLDED_SHARE
            || new_whole <= room
        {
            (floor, whole, units[at].folded) = (new_floor, new_whole, false);
        }
    }
    runs(&units)
}

fn units(
    inventory: &Inventory,
    ranges: Vec<Range<usize>>,
    chances: &[f32],
    room: usize,
    stub: usize,
) -> Vec<Unit> {
    let total = inventory.tokens(0..inventory.messages.len(), |slot| slot.tokens);
    let blocks = (room as f64 * SPLITTING_SHARE) as usize / stub;
    let block_tokens = (total / blocks.max(1)).max(room / 4);
    let (count, mut block, mut filled, mut end) = (ranges.len(), 0, 0, 0);
    let unit = |(at, messages): (usize, Range<usize>)| {
        let floor = inventory.tokens(messages.clone(), Slot::floor);
        let whole = inventory.tokens(messages.clone(), |slot| slot.tokens);
        if filled >= block_tokens || std::mem::replace(&mut end, messages.end) != messages.start {
            (block, filled, end) = (block + 1, 0, messages.end);
        }
        filled += whole;
        let parts = inventory.slots_of(messages.clone()).iter().filter_map(|slot| slot.part);
        let chance: f32 = parts.map(|part| super::spend::chance(inventory, chances, part)).sum();
        let age = (count - at) as f32;
        let worth = (chance + 0.2 / (age * age)) / (floor + stub) as f32;
        Unit { messages, floor, whole, worth, block, folded: true }
    };
    ranges.into_iter().enumerate().map(unit).collect()
}

fn runs(units: &[Unit]) -> Vec<Range<usize>> {
    let runs = units.chunk_by(|a, b| a.block == b.block && a.folded == b.folded);
    let folded = runs.filter(|run| run[0].folded);
    folded.map(|run| run[0].messages.start..run[run.len() - 1].messages.end).collect()
}

/// The units that may go: none of their messages is protected or has an attachment.
fn foldable(inventory: &Inventory) -> Vec<Range<usize>> {
    let messages = inventory.messages;
    let mut starts: Vec<usize> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let calls = message.outputs.iter().filter_map(|output| output.call.as_ref());
        let previous = index.checked_sub(1).map(|previous| &messages[previous]);
        match calls.map(|call| call.message).min() {
            Some(call) => starts.truncate(starts.partition_point(|&start| start <= call)),
            None if previous.is_some_and(|previous| leads_to(previous, message, index)) => {}
            None => starts.push(index),
        }
    }
    let ends = starts.iter().skip(1).copied().chain([messages.len()]);
    let may_go = |index: usize| {
        let message = &messages[index];
        // An output whose call is stored with the provider must arrive.
        !inventory.items[index].protected
            && message.attachments.is_empty()
            && message.outputs.iter().all(|output| output.call.is_some())
    };
    starts
        .iter()
        .zip(ends)
        .map(|(&start, end)| start..end)
        .filter(|u| u.clone().all(may_go))
        .collect()
}

/// Whether providers demand that `next` follows `previous`.
fn leads_to(previous: &Message, next: &Message, next_index: usize) -> bool {
    match (previous.role, next.role) {
        (Role::Assistant, Role::Assistant | Role::Other) | (Role::Other, Role::Assistant) => true,
        (Role::System, Role::Assistant) => next_index > 1,
        _ => false,
    }
}

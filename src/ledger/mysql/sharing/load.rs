//! Reads the facts of several sales. What a crowd of strangers needs takes one statement for them all.

use foldhash::{HashMap, HashSet};

use crate::{
    domain::{Facts, Needs, SaleId},
    ledger::mysql::{
        fault::Result,
        link::Link,
        literals::Text,
        load::{self, Reading, Unfinished},
        roll::{CROWD, ENTRY, Roll, Rolls},
        rows::{Cells, ITEM, REST_OF_SALE, SALE},
        script::{Script, Step},
        transaction,
    },
};

/// A roll that is more events behind than this catches up by a statement of its own, which has a limit.
const NEAR: i64 = 256;

type Wanted<'a> = [(&'a SaleId, &'a Needs)];

/// Takes no lock. The snapshot stays open.
pub(super) async fn from_snapshot(
    link: &mut Link,
    rolls: &Rolls,
    wanted: &Wanted<'_>,
) -> Result<Vec<Reading>> {
    read(link, rolls, transaction::begin_snapshot(), None, wanted).await
}

/// Begins a write, and waits for no lock: a sale that another has locked gets no row.
pub(super) async fn under_free_locks(
    link: &mut Link,
    rolls: &Rolls,
    wanted: &Wanted<'_>,
) -> Result<Vec<Reading>> {
    let mut script = transaction::begin_write();
    // With no join, whose rows would be skipped too, and read as absent.
    let locked = script.add_list(
        "SELECT id, version FROM stockgate_sales FORCE INDEX (id) WHERE id IN (",
        ids(wanted),
        ") FOR UPDATE SKIP LOCKED",
    );
    read(link, rolls, script, Some(locked), wanted).await
}

fn ids<'a>(wanted: &Wanted<'a>) -> impl Iterator<Item = Text<&'a str>> {
    wanted.iter().map(|(sale, _)| Text(sale.as_str()))
}

async fn read(
    link: &mut Link,
    rolls: &Rolls,
    mut script: Script,
    locked: Option<Step>,
    wanted: &Wanted<'_>,
) -> Result<Vec<Reading>> {
    // Before the snapshot, since a roll that is ahead of it would be taken for another history's.
    let mut borrowed = borrow_rolls(rolls, wanted);
    let sales = script.add_list(
        format_args!(
            "SELECT s.id, {SALE} FROM stockgate_sales s FORCE INDEX (id) {REST_OF_SALE}
             WHERE s.id IN ("
        ),
        ids(wanted),
        ")",
    );
    let time = script.add("SELECT UTC_TIMESTAMP(6)");
    let mut replies = link.run(script).await?;
    let nothing = Facts { now: replies.row(time)?.time()?, ..Facts::default() };
    let mut found: HashMap<SaleId, _> = replies
        .rows(sales)
        .map(|mut row| Ok((row.value()?, row.sale()?)))
        .collect::<Result<_>>()?;
    borrowed.retain(|sale, _| found.contains_key(*sale));
    if let Some(locked) = locked {
        let locked: HashSet<SaleId> =
            replies.rows(locked).map(|mut row| row.value()).collect::<Result<_>>()?;
        found.retain(|sale, _| locked.contains(sale));
    }

    let begin = |&(sale, needs): &(_, _)| {
        let (row, stored) = found.remove(sale)?;
        let (facts, Needs { orders, buyers, due_holds, .. }) =
            (Facts { sale: Some(stored), ..nothing.clone() }, Needs::clone(needs));
        let rest = Needs { orders, due_holds, buyers, ..Needs::default() };
        Some(Unfinished { sale, needs, row, facts, rest })
    };
    let mut readings: Vec<_> = wanted.iter().filter_map(begin).collect();
    read_items_and_rolls(link, &mut borrowed, &mut readings).await?;
    for (sale, roll) in borrowed {
        rolls.give_back(sale, roll);
    }
    load::finish(link, &mut readings).await?;

    let mut readings = readings.into_iter().peekable();
    let reading_of = |&(sale, _): &(_, _)| match readings.next_if(|next| next.sale == sale) {
        Some(Unfinished { row, facts, .. }) => Reading { row: Some(row), facts },
        None => Reading { row: None, facts: nothing.clone() },
    };
    Ok(wanted.iter().map(reading_of).collect())
}

fn borrow_rolls<'a>(rolls: &Rolls, wanted: &Wanted<'a>) -> HashMap<&'a SaleId, Roll> {
    let is_crowd = wanted.iter().map(|(_, needs)| needs.orders.len()).sum::<usize>() >= CROWD;
    let with_orders = wanted.iter().filter(|(_, needs)| is_crowd && !needs.orders.is_empty());
    with_orders.filter_map(|&(sale, _)| Some((sale, rolls.borrow(sale)?))).collect()
}

/// Takes the strangers out of what each has still to look up.
async fn read_items_and_rolls(
    link: &mut Link,
    rolls: &mut HashMap<&SaleId, Roll>,
    readings: &mut [Unfinished<'_>],
) -> Result<()> {
    let (mut script, mut near_tails) = (Script::default(), Vec::new());
    let add_tail = |Unfinished { sale, needs, row, facts, .. }: &Unfinished<'_>| {
        let (first, limit) = rolls.get(*sale)?.tail(needs);
        if facts.sale.as_ref()?.last_seq - first > NEAR {
            return Some(load::add_tail(&mut script, sale, (first, limit)));
        }
        near_tails.push(format!("o.sale = {} AND o.number >= {first}", row.key));
        None
    };
    let own_tails: Vec<_> = readings.iter().map(add_tail).collect();
    let near_tails = script.add_any_of(
        format_args!("SELECT o.sale, {ENTRY} FROM stockgate_orders o FORCE INDEX (PRIMARY) WHERE "),
        near_tails,
        " ORDER BY o.sale, o.number",
    );
    let items = script.add_any_of(
        format_args!("SELECT i.sale, {ITEM} FROM stockgate_items i FORCE INDEX (PRIMARY) WHERE "),
        readings.iter().flat_map(|Unfinished { needs, row, .. }| {
            let item = |sku| format!("i.sale = {} AND i.sku = {}", row.key, Text(sku));
            needs.skus.iter().map(move |sku| item(sku.as_str()))
        }),
        "",
    );
    let mut replies = link.run(script).await?;
    let (mut near_tails, mut items) =
        (by_sale(replies.rows(near_tails))?, by_sale(replies.rows(items))?);

    for (Unfinished { sale, needs, row, facts, rest }, own_tail) in
        readings.iter_mut().zip(own_tails)
    {
        for mut item in items.remove(&row.key).unwrap_or_default() {
            facts.sale.as_mut().expect("it has a row").items.extend([item.item()?]);
        }
        let Some(roll) = rolls.get_mut(*sale) else { continue };
        let (tail, limit) = match own_tail {
            Some(tail) => (replies.rows(tail).collect(), roll.tail(needs).1),
            None => (near_tails.remove(&row.key).unwrap_or_default(), usize::MAX),
        };
        if roll.catch_up((*row, facts.now), tail.into_iter(), limit)? {
            load::take_names(rest, |name| !roll.may_have(name));
        }
    }
    Ok(())
}

/// By their first column.
fn by_sale(rows: impl Iterator<Item = Cells>) -> Result<HashMap<i64, Vec<Cells>>> {
    let mut by_sale = HashMap::<_, Vec<_>>::default();
    for mut row in rows {
        by_sale.entry(row.value()?).or_default().push(row);
    }
    Ok(by_sale)
}

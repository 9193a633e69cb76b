//! The one function that says yes or no.

use super::{
    Answer, Changes, Command, Decision, Facts, books::Books, editing, ending, ordering, restoring,
};

/// Decides the commands in order, each as if those before it were already stored.
///
/// `facts` must hold all that [`Needs::of`](super::Needs::of) these commands names.
pub fn decide(facts: Facts, commands: &[Command]) -> Decision {
    let mut books = Books { facts, changes: Changes::default() };
    let answers = commands.iter().map(|command| apply(&mut books, command)).collect();
    Decision { answers, facts: books.facts, changes: books.changes }
}

/// What `decide` would answer to this command alone, if it is an order that changes nothing.
pub fn screen(facts: &Facts, command: &Command) -> Option<Answer> {
    match command {
        Command::Place(request) => ordering::answer_without_selling(facts, request),
        _ => None,
    }
}

fn apply(books: &mut Books, command: &Command) -> Answer {
    match command {
        Command::Place(request) => ordering::place(books, request),
        Command::Redeem { tickets, are_in_ledger } => {
            ordering::redeem(books, tickets, *are_in_ledger)
        }
        Command::Confirm { id, metadata } => ordering::confirm(books, id, metadata),
        Command::Cancel { id, force } => ordering::cancel(books, id, *force),
        Command::ExpireHolds => Ok(ordering::expire_holds(books)),
        Command::Put { terms, precondition } => editing::put(books, terms, precondition),
        Command::Patch { patch, precondition } => editing::patch(books, patch, precondition),
        Command::SetPaused(paused) => editing::set_paused(books, *paused),
        Command::ForceResume => editing::force_resume(books),
        Command::Rewind { intact_at } => restoring::rewind(books, *intact_at),
        Command::Restore(orders) => restoring::restore(books, orders),
        Command::RestoreTerms(sale) => restoring::restore_terms(books, sale),
        Command::Close { has_tickets } => ending::close(books, *has_tickets),
        Command::Delete { precondition, sold, has_tickets, delivered_through } => {
            ending::delete(books, precondition, *sold, *has_tickets, *delivered_through)
        }
    }
}

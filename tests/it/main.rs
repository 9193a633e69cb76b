//! All tests of public behaviour, in one binary so that they link once.

mod admission;
mod api;
mod backups;
mod cli;
mod console;
mod decide;
mod deploy;
mod docs;
mod engine;
mod export;
mod faults;
mod import;
mod layers;
mod ledger;
mod monitoring;
mod mysql_start;
mod nodes;
mod notify;
mod openapi;
mod page;
mod php;
mod queue;
mod redis_faults;
mod redis_start;
mod sale_commands;
mod support;

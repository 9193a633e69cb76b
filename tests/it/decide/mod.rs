mod ends;
mod properties;
mod rewinds;
mod tables;

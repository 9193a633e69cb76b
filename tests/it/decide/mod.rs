mod ends;
mod properties;
mod tables;

//! Drivers and checks for the fuzz targets in `examples`. `scripts/fuzz` runs the targets.

mod echo;
pub mod server;
pub mod stock_file;
mod tally;

use libfuzzer_sys::fuzzer_mutate;

/// Splits `bytes` at the first `mark`.
pub fn cut<'a>(bytes: &'a [u8], mark: &[u8]) -> (&'a [u8], &'a [u8]) {
    let at = bytes.windows(mark.len()).position(|window| window == mark);
    at.map_or((bytes, &[]), |at| (&bytes[..at], &bytes[at + mark.len()..]))
}

/// Mostly changes a single word, since a blind change nearly always breaks the syntax around it.
pub fn mutate(input: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let (mut start, mut words) = (0, Vec::new());
    for word in input[..size].split(|byte| b"\"{}[]<>:;,=&?/ \t\n".contains(byte)) {
        words.extend((!word.is_empty()).then_some(start..start + word.len()));
        start += word.len() + 1;
    }
    if seed.is_multiple_of(4) || words.is_empty() || size >= max_size {
        return fuzzer_mutate(input, size, max_size);
    }
    let place = words.swap_remove(seed as usize / 4 % words.len());
    let (mut word, room) = (input[place.clone()].to_vec(), place.len() + max_size - size);
    word.resize(room, 0);
    let length = fuzzer_mutate(&mut word, place.len(), room);
    input.copy_within(place.end..size, place.start + length);
    input[place.start..][..length].copy_from_slice(&word[..length]);
    size - place.len() + length
}

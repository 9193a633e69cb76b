//! The sets of flags that are compared.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Guard,
    Gate,
    Queue,
}

#[derive(Debug, Clone, Copy)]
pub struct Variant {
    /// `None` for the defaults.
    pub part: Option<Part>,
    pub flags: &'static str,
}

const OTHERS: [(Part, &str); 9] = [
    (Part::Guard, "--guard conditional"),
    (Part::Guard, "--guard optimistic"),
    (Part::Guard, "--guard redis-lock"),
    (Part::Gate, "--gate lua"),
    (Part::Gate, "--gate watch"),
    (Part::Gate, "--gate lua --segments 8"),
    (Part::Queue, "--queue sql"),
    (Part::Queue, "--queue redis"),
    (Part::Queue, "--queue redis --gate lua"),
];

impl Variant {
    /// SQLite has no guards.
    pub(super) fn defaults(has_guards: bool) -> Self {
        Self { part: None, flags: if has_guards { "--guard pessimistic" } else { "" } }
    }

    /// The defaults come first.
    pub(super) fn all(has_guards: bool) -> impl Iterator<Item = Self> {
        let others = OTHERS.into_iter().filter(move |(part, _)| has_guards || *part != Part::Guard);
        std::iter::once(Self::defaults(has_guards))
            .chain(others.map(|(part, flags)| Self { part: Some(part), flags }))
    }

    pub fn name(self) -> String {
        match (self.part, self.flags) {
            (None, "") => "the defaults".into(),
            (None, flags) => format!("{flags} (default)"),
            (Some(_), flags) => flags.into(),
        }
    }

    pub(super) fn needs_redis(self) -> bool {
        self.flags.contains("redis") || self.flags.contains("--gate")
    }
}

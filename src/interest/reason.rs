//! Why an entity is seen or not. `rules` says when each applies.

/// `AMBIT_REASON_`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(u8)]
pub enum Reason {
    Owned = 1,
    Hidden,
    Shown,
    Filtered,
    Parent,
    Global,
    Realm,
    Unpositioned,
    NoViewpoint,
    Distance,
    Despawned,
    Waiting,
    Private,
    Detached,
    Ally,
    Forgotten,
    Sight,
}

impl Reason {
    /// Those that an event can have.
    pub const BY_NUMBER: [Option<Self>; 18] = {
        use Reason::*;
        [
            None,
            Some(Owned),
            Some(Hidden),
            Some(Shown),
            Some(Filtered),
            Some(Parent),
            Some(Global),
            Some(Realm),
            Some(Unpositioned),
            Some(NoViewpoint),
            Some(Distance),
            Some(Despawned),
            None,
            Some(Private),
            Some(Detached),
            Some(Ally),
            Some(Forgotten),
            Some(Sight),
        ]
    };
}

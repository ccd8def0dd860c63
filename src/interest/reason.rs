//! The reasons why an entity is seen or not. `rules` says when each applies.

/// The values are those of the header's `AMBIT_REASON_` constants.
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
    /// Indexed by value, the reasons that an event can have.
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

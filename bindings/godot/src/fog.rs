//! Fog of war: giving entities sight, reading what teams see, and limiting queries to that.

use ambit::*;
use godot::prelude::*;

use crate::batch::Batch;
use crate::host::{Host, Outcome, packed, start};
use crate::interest::AmbitInterest;
use crate::options::{Filter, Options};
use crate::types::Type;

#[godot_api(secondary)]
impl AmbitInterest {
    /// Gives each entity a sight radius and the mask of the teams that it sees for, or takes its sight away with a mask
    /// of 0. Observers see what their teams do. The interest needs the option `sight = true`.
    #[func]
    fn set_sight(&self, entities: Variant, radii: Variant, teams: Variant) -> bool {
        self.host.done(|host| {
            let entities = Batch::ints("entities", &entities)?;
            let radii = Batch::of("radii", &radii, &[Type::Float])?;
            let teams = Batch::ints("teams", &teams)?;
            let count = entities.count();
            let skipped = host.skipped(count);
            call!(
                host,
                ambit_interest_set_sight(
                    self.interest,
                    entities.first(),
                    count,
                    radii.first(),
                    radii.stride_for(count)?,
                    teams.first(),
                    teams.stride_for(count)?,
                    skipped
                )
            )
        })
    }

    /// For each entity, the mask of the teams that saw it at the last resolve.
    #[func]
    fn read_fog(&self, entities: Variant) -> PackedInt64Array {
        self.host.run(|host| {
            let entities = Batch::ints("entities", &entities)?;
            let count = entities.count();
            let mut teams = packed(count as usize)?;
            let skipped = host.skipped(count);
            call!(
                host,
                ambit_interest_read_fog(
                    self.interest,
                    entities.first(),
                    count,
                    start(&mut teams),
                    skipped
                )
            )?;
            Ok(teams)
        })
    }
}

/// Reads the filter of a query, which can also have the keys `seen_by` and `seen_in`.
pub fn query_filter(host: &Host, options: &mut Options) -> Outcome<Filter> {
    let mut filter = options.filter()?;
    match (options.get::<i64>("seen_by")?, options.get::<Gd<AmbitInterest>>("seen_in")?) {
        (None, None) => {}
        (Some(teams), Some(interest)) => {
            let interest = interest.bind();
            // An interest that could not be made has the id 0, which would turn the test off.
            if !interest.host.is(host) || interest.interest == 0 {
                return Err("seen_in must be an interest of this world".into());
            }
            filter.sight = interest.interest;
            filter.seen_by = teams as u64;
        }
        _ => return Err("the options seen_by and seen_in need each other".into()),
    }
    Ok(filter)
}

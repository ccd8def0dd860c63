//! Spawning, reading, writing and changing entities.

use ambit::*;
use godot::prelude::*;

use crate::batch::{Batch, first_of};
use crate::host::{Host, Outcome, optional_tick, packed, small, start, zeros};
use crate::lists::{AmbitHits, Beside};
use crate::options::{Filter, Given, none};
use crate::types::{Type, VECTORS};
use crate::world::AmbitWorld;

type Request =
    unsafe extern "C" fn(*mut ambit_world, u32, *const ambit_entity, u32, *mut u8) -> i32;

#[godot_api(secondary)]
impl AmbitWorld {
    /// Spawns entities, which queries see after the next commit. `values` has a batch for any of the components, as in
    /// `{position: points}`, and the rest are zero. The options are `user_ids`, a batch of your own numbers that every
    /// result reports; `realm`; and `partitions`.
    #[func]
    fn spawn(
        &self,
        archetype: i64,
        count: i64,
        #[opt(default = &none())] values: Given,
        #[opt(default = &none())] options: Given,
    ) -> PackedInt64Array {
        self.host.run(|host| {
            let (count, mut options) = (small("count", count)?, options.options()?);
            if count > AMBIT_MAX_BATCH {
                return Err(format!("count is {count}, past the limit of {AMBIT_MAX_BATCH}"));
            }
            let (columns, _values) = values.columns(host, count)?;
            let (user_ids, partitions) =
                (options.batch("user_ids", Type::Int, count)?, options.ids("partitions")?);
            let desc = desc!(ambit_spawn_desc {
                archetype: small("archetype", archetype)?,
                realm: options.id("realm")?,
                columns: columns.as_ptr(),
                column_count: columns.len() as u32,
                partitions: partitions.as_ptr(),
                partition_count: partitions.len() as u32,
                user_ids: first_of(&user_ids),
            });
            options.finish()?;
            let mut entities = packed(count as usize)?;
            call!(host, ambit_entity_spawn(&desc, start(&mut entities), count)).map(|()| entities)
        })
    }

    /// Has the next commit despawn entities. One that is already dead is harmless.
    #[func]
    fn despawn(&self, entities: Variant) -> bool {
        self.on(&entities, |host, it, count, skipped| {
            call!(host, ambit_entity_despawn(it, count, skipped))
        })
        .is_some()
    }

    /// Whether an entity has been spawned, and no commit has despawned it.
    #[func]
    fn is_alive(&self, entity: i64) -> bool {
        let (nothing, mut is_dead) = (desc!(ambit_descriptions {}), 1);
        self.host.done(|host| {
            call!(host, ambit_entity_describe(&(entity as u64), 1, &nothing, &mut is_dead))
        });
        is_dead == 0
    }

    /// Writes one component of each entity.
    #[func]
    fn write(&self, component: i64, entities: Variant, values: Variant) -> bool {
        let write = |host: &mut Host, it, count, skipped| {
            let component = small("component", component)?;
            let values = Batch::of("values", &values, &[host.type_of(component)?])?.each(count)?;
            call!(host, ambit_component_write(component, it, count, values.first(), 0, skipped))
        };
        self.on(&entities, write).is_some()
    }

    /// Reads one component of each entity into a packed array, or for boxes and planes into an array. For one entity
    /// that is not in an array, it returns the value itself. With a `tick` of 0 or more, it reads the component's history.
    /// After an error it returns `null`.
    #[func]
    fn read(&self, component: i64, entities: Variant, #[opt(default = -1)] tick: i64) -> Variant {
        let values = self.on(&entities, |host, it, count, skipped| {
            let tick = optional_tick(tick)?;
            let component = small("component", component)?;
            host.type_of(component)?.array(count as usize, |out| match tick {
                Some(tick) => call!(
                    host,
                    ambit_history_read(component, tick, it, count, out.cast(), 0, skipped)
                ),
                None => {
                    call!(host, ambit_component_read(component, it, count, out.cast(), 0, skipped))
                }
            })
        });
        let is_single = entities.get_type() == VariantType::INT;
        values
            .map(|values| if is_single { values.call("get", vslice![0]) } else { values })
            .unwrap_or_default()
    }

    /// The user id of each entity.
    #[func]
    fn get_user_ids(&self, entities: Variant) -> PackedInt64Array {
        let describe = |host: &mut Host, it, count, skipped| {
            let mut ids = packed(count as usize)?;
            let wanted = desc!(ambit_descriptions { user_ids: start(&mut ids) });
            call!(host, ambit_entity_describe(it, count, &wanted, skipped)).map(|()| ids)
        };
        self.on(&entities, describe).unwrap_or_default()
    }

    /// 1 for each entity that passes a filter, and 0 for the rest.
    #[func]
    fn test(&self, entities: Variant, filter: Given) -> PackedByteArray {
        let test = |host: &mut Host, it, count, skipped| {
            let (filter, mut matches) = (filter.filter()?, packed(count as usize)?);
            call!(
                host,
                ambit_entity_test(&filter.native(), it, count, start(&mut matches), skipped)
            )
            .map(|()| matches)
        };
        self.on(&entities, test).unwrap_or_default()
    }

    /// The entities that pass a filter, in no stated order. They are from all realms, unless the option `realm` names one.
    #[func]
    fn list(&self, #[opt(default = &none())] options: Given) -> PackedInt64Array {
        self.host.run(|host| {
            let mut options = options.options()?;
            let (filter, realm) = (options.filter()?, options.get("realm")?);
            options.finish()?;
            listed(host, &filter, realm)
        })
    }

    /// Adds `rate * delta` to a vector component of all entities that have both and pass a filter.
    #[func]
    fn integrate(
        &self,
        component: i64,
        rate: i64,
        delta: f32,
        #[opt(default = &none())] filter: Given,
    ) -> bool {
        self.host.done(|host| {
            integrate(
                host,
                [small("component", component)?, small("rate", rate)?],
                delta,
                &filter.filter()?,
            )
        })
    }

    /// Has the next commit move entities to a partition of their archetypes.
    #[func]
    fn move_to_partition(&self, partition: i64, entities: Variant) -> bool {
        self.request(ambit_partition_move, ("partition", partition), &entities)
    }

    /// Has the next commit move entities to a realm.
    #[func]
    fn move_to_realm(&self, realm: i64, entities: Variant) -> bool {
        self.request(ambit_realm_move, ("realm", realm), &entities)
    }

    /// Has the next commit add entities to a set.
    #[func]
    fn add_to_set(&self, entity_set: i64, entities: Variant) -> bool {
        self.request(ambit_set_add, ("entity_set", entity_set), &entities)
    }

    /// Has the next commit remove entities from a set.
    #[func]
    fn remove_from_set(&self, entity_set: i64, entities: Variant) -> bool {
        self.request(ambit_set_remove, ("entity_set", entity_set), &entities)
    }

    /// Has the next commit empty a set.
    #[func]
    fn clear_set(&self, entity_set: i64) -> bool {
        self.host.done(|host| call!(host, ambit_set_clear(small("entity_set", entity_set)?)))
    }

    /// Has the next commit change what entities have. The options apply in this order: an `archetype` to convert to;
    /// components and tags to `remove`, and to `add`; `values`, which adds components as `{component: batch}`; and
    /// `partitions` to move to.
    #[func]
    fn change(&self, entities: Variant, options: Given) -> bool {
        let change = |host: &mut Host, it, count, skipped| {
            let mut options = options.options()?;
            let [remove, add, partitions] =
                [options.ids("remove")?, options.ids("add")?, options.ids("partitions")?];
            let (columns, _values) =
                options.get("values")?.unwrap_or_else(none).columns(host, count)?;
            let desc = desc!(ambit_change_desc {
                archetype: options.id("archetype")?,
                remove: remove.as_ptr(),
                remove_count: remove.len() as u32,
                add: add.as_ptr(),
                add_count: add.len() as u32,
                columns: columns.as_ptr(),
                column_count: columns.len() as u32,
                partitions: partitions.as_ptr(),
                partition_count: partitions.len() as u32,
            });
            options.finish()?;
            call!(host, ambit_entity_change(&desc, it, count, skipped))
        };
        self.on(&entities, change).is_some()
    }
}

impl AmbitWorld {
    fn on<T>(
        &self,
        entities: &Variant,
        work: impl FnOnce(&mut Host, *const ambit_entity, u32, *mut u8) -> Outcome<T>,
    ) -> Option<T> {
        self.host.run(|host| {
            let entities = Batch::ints("entities", entities)?;
            let skipped = host.skipped(entities.count());
            work(host, entities.first(), entities.count(), skipped).map(Some)
        })
    }

    fn request(&self, export: Request, (name, id): (&str, i64), entities: &Variant) -> bool {
        self.on(entities, |host, it, count, skipped| {
            call!(host, export(small(name, id)?, it, count, skipped))
        })
        .is_some()
    }
}

pub fn listed(host: &mut Host, filter: &Filter, realm: Option<i64>) -> Outcome<PackedInt64Array> {
    let filter = filter.native();
    let selection = desc!(ambit_selection {
        filter: &filter,
        flags: realm.map_or(0, |_| AMBIT_SELECT_IN_REALM),
        realm: small("realm", realm.unwrap_or(0))?,
    });
    let hits = AmbitHits::of(host, (1, Beside::Nothing), |host, out, _| {
        status!(host, ambit_selection_list(&selection, out))
    });
    Ok(hits?.entities)
}

fn integrate(host: &mut Host, [component, rate]: [u32; 2], delta: f32, filter: &Filter) -> Outcome {
    let kind = host.type_of(component)?;
    if !VECTORS.contains(&kind) || host.type_of(rate)? != kind || component == rate {
        return Err("component and rate must be two components, both of the type Vector2 or both of Vector3".into());
    }
    let access = [(component, AMBIT_ACCESS_WRITE), (rate, AMBIT_ACCESS_READ)]
        .map(|(component, access)| ambit_access { component, access });
    let filter = filter.native();
    let selection =
        desc!(ambit_selection { filter: &filter, columns: access.as_ptr(), column_count: 2 });
    let mut out = desc!(ambit_chunks {});
    let status = status!(host, ambit_selection_get_chunks(&selection, &mut out));
    host.fits(status)?;
    let count = out.total as usize;
    let (mut chunks, mut columns) =
        (Vec::<ambit_chunk>::with_capacity(count), zeros::<[*mut f32; 2]>(count)?);
    (out.capacity, out.chunks, out.columns) =
        (count as u32, chunks.as_mut_ptr(), columns.as_mut_ptr().cast());
    call!(host, ambit_selection_get_chunks(&selection, &mut out))?;
    // SAFETY: the call has filled so many.
    unsafe { chunks.set_len(out.total as usize) };
    let axes = kind.size() / size_of::<f32>();
    for (chunk, [values, rates]) in chunks.iter().zip(columns) {
        for at in (0..chunk.count as usize * axes).filter(|at| chunk.mask >> (at / axes) & 1 != 0) {
            // SAFETY: each column has a vector for every slot of its chunk. One from a save need not be aligned.
            unsafe {
                let (value, rate) = (values.add(at), rates.add(at));
                value.write_unaligned(value.read_unaligned() + rate.read_unaligned() * delta);
            }
        }
    }
    Ok(())
}

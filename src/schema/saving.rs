//! Writes the schema to a save or an export. `matching` reads it back.

use super::{
    Archetype, ArchetypeId, Component, FieldShape, FieldSpec, Mode, Named, Partitions, Schema,
};
use crate::base::error::Result;
use crate::base::wire::{Reader, Writer};

impl<T> Named<T> {
    fn save(
        &self,
        out: &mut Writer,
        is_wanted: &impl Fn(u32) -> bool,
        each: impl Fn(&mut Writer, &T),
    ) {
        out.each((0..self.len()).filter(|&index| is_wanted(self.kind.id(index))), |out, index| {
            let name = self.name(index).to_bytes();
            out.put((self.kind.id(index), name.len() as u8));
            out.bytes(name);
            each(out, &self[index]);
        });
    }
}

fn save_field(out: &mut Writer, FieldSpec { component, offset, shape, format, mode }: FieldSpec) {
    let (shape, second, radius, any_order) = match shape {
        FieldShape::Point => (0, 0, 0.0, false),
        FieldShape::Sphere { radius_offset } => (1, radius_offset, 0.0, false),
        FieldShape::FixedSphere { radius } => (2, 0, radius, false),
        FieldShape::Box(form) => (3 + form.layout as u8, form.second, 0.0, form.any_order),
    };
    out.put((component, offset as u32, second as u32, radius, any_order));
    out.put((shape, format.axes == 2, format.double, mode == Mode::Static));
}

impl Schema {
    /// Writes the definitions whose ids are wanted.
    pub fn save(&self, out: &mut Writer, is_wanted: impl Fn(u32) -> bool) {
        let Self {
            components,
            tags,
            archetypes,
            sets,
            all: _,
            unused: _,
            defined: _,
            derived: _,
            memory: _,
            plane: _,
        } = self;
        components.save(out, &is_wanted, |out, component| {
            let Component {
                size,
                alignment,
                history,
                default,
                prefixes: _,
                users: _,
                fields: _,
                is_watched: _,
            } = component;
            out.put([*size, *alignment, *history].map(|number| number as u32));
            out.bytes(default);
        });
        tags.save(out, &is_wanted, |_, ()| ());
        sets.save(out, &is_wanted, |_, ()| ());
        archetypes.save(out, &is_wanted, |out, &id| {
            let archetype @ Archetype {
                components,
                tags,
                partitions,
                categories,
                spatial: _,
                columns: _,
                first_partitions: _,
                versioned: _,
                base: _,
                public: _,
                ids: _,
                serial: _,
            } = self.archetype(id);
            out.list(components.iter().map(|id| id.public()));
            out.list(tags.iter().copied());
            out.list(partitions.iter().map(|&(tag, _)| tag));
            out.list(partitions.iter().map(|&(_, dimension)| dimension as u32));
            out.put((*categories, archetype.spatial.is_some()));
            archetype.field().into_iter().for_each(|field| save_field(out, field));
        });
    }

    pub fn save_table(&self, out: &mut Writer, archetype: ArchetypeId, partitions: Partitions) {
        let own = self.archetype(archetype);
        let base = self.archetype(self.archetype(archetype).base);
        out.put((own.public, partitions));
        out.list(own.beyond(base));
        out.list(base.beyond(own));
    }

    /// Passes over what `save_table` wrote.
    pub fn skip_table(input: &mut Reader) -> Result<()> {
        input.get::<(u32, Partitions)>()?;
        (0..2).try_for_each(|_| input.list::<u32>().map(drop))
    }
}

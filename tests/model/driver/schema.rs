//! Steps that register things, and that create, regrid and destroy realms.

use ambit::*;

use super::Driver;
use crate::reference::Verdict;
use crate::reference::dispatch::Schedule;
use crate::terms::*;

impl Driver {
    pub(super) fn set_up(&mut self) {
        let grid = self.grid();
        self.host.configure_grid(grid).unwrap();
        self.world.set_grid(0, grid);
        self.world.flat_axis = grid.flat_axis();
        (0..6).for_each(|_| self.add_tag());
        (0..2).for_each(|_| self.add_set());
        (0..2).for_each(|_| _ = self.add_component(None));
        (0..self.dice.pick(&[1, 2, 4, 6])).for_each(|_| self.add_archetype());
        (0..2).for_each(|_| self.spawn());
    }

    pub(super) fn extend_schema(&mut self) {
        match self.dice.below(6) {
            0 => self.add_tag(),
            1 => self.add_set(),
            2 => _ = self.add_component(None),
            3 => {
                let duplicate = Verdict::requiring(false, AMBIT_ERROR_STATE);
                self.agree(self.host.register_set("0"), &duplicate);
                self.agree(self.host.register_tag("0"), &duplicate);
                self.agree(self.host.register_archetype("0", &Archetype::default()), &duplicate);
                self.agree(self.host.configure_grid(self.grid()), &duplicate);
            }
            _ => self.add_archetype(),
        }
    }

    fn add_tag(&mut self) {
        let id = self.host.register_tag(&self.world.tags.len().to_string()).unwrap();
        self.world.new_id(id);
        self.world.tags.push(id);
    }

    fn add_set(&mut self) {
        let id = self.host.register_set(&self.world.sets.len().to_string()).unwrap();
        self.world.new_id(id);
        self.world.sets.push(id);
    }

    /// Registers a component, with room for a field if one is given.
    fn add_component(&mut self, field: Option<Field>) -> u32 {
        let alignment = self.dice.pick(&[0, 0, 1, 4, 4, 16, 64]);
        let size = match field {
            Some(field) => field.end() + self.dice.pick(&[0, 0, 0, 5, 8]),
            None => self.dice.pick(&[1, 4, 8, 12, 16, 31, 200]),
        };
        let mut default = vec![self.dice.pick(&[0, 7]); size.next_multiple_of(alignment.max(1))];
        if let Some(field) = field {
            let shape = field.encode([self.terrain.unit; 3], [self.terrain.unit; 3]);
            default[field.offset..field.end()].copy_from_slice(&shape);
        }
        let history = self.dice.pick(&[0, 0, 0, 1, 3, 8, 8, 8]);
        let component = Component { default, alignment: alignment as u32, history };
        let name = self.world.components.len().to_string();
        let id = self.world.new_id(self.host.register_component(&name, &component).unwrap());
        self.world.components.insert(id, component);
        id
    }

    fn new_field(&mut self) -> Field {
        let mode = self.dice.pick(&[AMBIT_MODE_DYNAMIC, AMBIT_MODE_DYNAMIC, AMBIT_MODE_STATIC]);
        let shared = self.dice.any(self.world.archetypes.values().filter_map(|a| a.field));
        if let Some(field) = shared.filter(|_| self.dice.one_in(3)) {
            return Field { mode, ..field };
        }
        let form = match self.dice.below(7) {
            0..3 => Form::Point,
            3 => Form::Sphere,
            4 => Form::FixedSphere(self.size(3).min(1e17)),
            _ => Form::Box(self.dice.pick(&LAYOUTS)),
        };
        let format = if self.dice.one_in(3) { FLOAT3 } else { self.dice.pick(&FORMATS) };
        let boxing = if matches!(form, Form::Box(_)) { self.boxing() } else { Boxing::PLAIN };
        let field = Field {
            component: 0,
            offset: self.dice.pick(&[0, 0, 0, 8, 3]),
            form,
            format,
            mode,
            boxing,
        };
        Field { component: self.add_component(Some(field)), ..field }
    }

    fn add_archetype(&mut self) {
        let field = (!self.dice.one_in(6)).then(|| self.new_field());
        let mut archetype = Archetype {
            components: self.dice.some(3, self.world.components.keys().copied()),
            field,
            categories: self.mask(),
            ..Archetype::default()
        };
        let missing =
            field.map(|field| field.component).filter(|id| !archetype.components.contains(id));
        archetype.components.extend(missing);
        let dimensions = self.dice.pick(&[0, 1, 1, 2, 4]);
        for &tag in &self.world.tags {
            match self.dice.below(4) {
                0 => archetype.tags.push(tag),
                1 | 2 if dimensions > 0 => {
                    let dimension = archetype.partitions.len() as u32 % dimensions;
                    archetype.partitions.push((tag, dimension));
                }
                _ => {}
            }
        }
        let name = self.world.archetypes.len().to_string();
        let id = self.world.new_id(self.host.register_archetype(&name, &archetype).unwrap());
        self.world.archetypes.insert(id, archetype);
    }

    pub(super) fn change_realms(&mut self) {
        if self.dice.one_in(3) {
            let (realm, grid) = (self.realm(), self.grid());
            let verdict = self.world.regrid(realm, grid);
            self.agree(self.host.regrid(realm, grid), &verdict);
            return self.schedules.values_mut().for_each(Schedule::disturb);
        }
        if self.dice.below(4) >= self.world.realms.len() - 1 {
            let grid = self.grid();
            let id = self.world.new_id(self.host.create_realm(grid).unwrap());
            self.world.set_grid(id, grid);
            return;
        }
        let realm =
            *self.dice.any(self.world.realms.keys().chain(self.former_realms.last())).unwrap();
        let verdict = self.world.destroy_realm(realm);
        if self.agree(self.host.destroy_realm(realm), &verdict).is_some() {
            self.former_realms.push(realm);
        }
    }
}

//! The option `conversions` of a load or an import: what has become of components since the bytes were written.

use std::ffi::CString;
use std::ptr::null;

use ambit::*;
use godot::prelude::*;

use crate::batch::Batch;
use crate::host::{Host, Outcome, c_name};
use crate::options::{Given, Options};
use crate::schema::find;

pub struct Conversion {
    name: CString,
    new_name: Option<CString>,
    how: u32,
    /// Entities, and a value for each.
    values: Option<(Batch, Batch)>,
}

impl Conversion {
    pub fn all_in(host: &mut Host, options: &mut Options) -> Outcome<Vec<Self>> {
        let map = options.get::<AnyDictionary>("conversions")?;
        let conversion =
            |(name, what): (Variant, Variant)| match (name.try_to_relaxed(), what.try_to()) {
                (Ok(name), Ok(what)) => Self::of(host, &name, &what),
                _ => Err("conversions must map names of components to dictionaries".into()),
            };
        map.iter().flat_map(|map| map.iter_shared()).map(conversion).collect()
    }

    fn of(host: &mut Host, name: &GString, what: &Given) -> Outcome<Self> {
        let mut options = what.options()?;
        let new_name = options.get::<GString>("rename")?;
        let how = match (options.or_zero("drop")?, options.or_zero("keep_bytes")?) {
            (false, false) => 0,
            (true, false) => AMBIT_CONVERT_DROP,
            (false, true) => AMBIT_CONVERT_KEEP_BYTES,
            (true, true) => return Err("a conversion cannot both drop and keep_bytes".into()),
        };
        let given = (options.take("entities"), options.take("values"));
        options.finish()?;
        let values = match given {
            (None, None) => None,
            (Some(entities), Some(values)) => {
                let component =
                    find(host, AMBIT_KIND_COMPONENT, new_name.as_ref().unwrap_or(name))?;
                let entities = Batch::ints("entities", &entities)?;
                let values = Batch::of("values", &values, &[host.type_of(component)?])?;
                let values = values.each(entities.count())?;
                Some((entities, values))
            }
            _ => return Err("the entities and the values of a conversion need each other".into()),
        };
        let new_name = new_name.as_ref().map(c_name).transpose()?;
        Ok(Self { name: c_name(name)?, new_name, how, values })
    }

    /// It points into this conversion.
    pub fn native(&self) -> ambit_conversion {
        let given = self.values.as_ref();
        ambit_conversion {
            name: self.name.as_ptr(),
            new_name: self.new_name.as_ref().map_or(null(), |name| name.as_ptr()),
            entities: given.map_or(null(), |(entities, _)| entities.first()),
            values: given.map_or(null(), |(_, values)| values.first()),
            how: self.how,
            count: given.map_or(0, |(entities, _)| entities.count()),
            value_stride: 0,
            reserved: 0,
        }
    }
}

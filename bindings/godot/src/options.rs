//! Dictionaries of options. Reading one uses it up, so that a misspelt key is left over and can be refused.

use ambit::*;
use godot::meta::GodotImmutable;
use godot::meta::conv::ByRef;
use godot::meta::error::ConvertError;
use godot::meta::shape::GodotShape;
use godot::prelude::*;

use crate::batch::{Batch, Lengths};
use crate::host::{Host, Outcome, small};
use crate::types::Type;

/// A dictionary that a script may leave out.
#[derive(Clone, Debug)]
pub struct Given(AnyDictionary);

pub fn none() -> Given {
    Given(VarDictionary::new().upcast_any_dictionary())
}

impl GodotConvert for Given {
    type Via = AnyDictionary;

    fn godot_shape() -> GodotShape {
        AnyDictionary::godot_shape()
    }
}

impl ToGodot for Given {
    type Pass = ByRef;

    fn to_godot(&self) -> &AnyDictionary {
        &self.0
    }
}

impl FromGodot for Given {
    fn try_from_godot(via: AnyDictionary) -> Result<Self, ConvertError> {
        Ok(Self(via))
    }
}

// SAFETY: this type offers no way to change its dictionary, and a default is empty and read-only.
unsafe impl GodotImmutable for Given {
    fn into_runtime_immutable(self) -> Self {
        Self(self.0.into_read_only())
    }
}

impl Given {
    pub fn options(&self) -> Outcome<Options> {
        let entry = |(key, value): (Variant, Variant)| match key.get_type() {
            VariantType::STRING | VariantType::STRING_NAME => Ok((key.to_string(), value)),
            other => Err(format!("the name of an option is {other:?}, not a string")),
        };
        Ok(Options {
            unread: self.0.iter_shared().map(entry).collect::<Outcome<_>>()?,
            known: Vec::new(),
        })
    }

    /// For a call whose only options are those of a filter.
    pub fn filter(&self) -> Outcome<Filter> {
        let mut options = self.options()?;
        let filter = options.filter()?;
        options.finish().map(|()| filter)
    }

    /// Reads values by component, for a batch of entities. The columns point into the batches.
    pub fn columns(&self, host: &mut Host, count: u32) -> Outcome<(Vec<ambit_column>, Vec<Batch>)> {
        let column = |(key, values): (Variant, Variant)| {
            let key = key.try_to().map_err(|_| {
                format!(
                    "a key of values is {:?}, not the id of a component; write {{id: values}}",
                    key.get_type()
                )
            })?;
            let component = small("a component", key)?;
            let values = Batch::of("values", &values, &[host.type_of(component)?])?.each(count)?;
            Ok((ambit_column { component, stride: 0, values: values.first() }, values))
        };
        self.0.iter_shared().map(column).collect()
    }
}

pub struct Options {
    unread: Vec<(String, Variant)>,
    known: Vec<&'static str>,
}

impl Options {
    pub fn take(&mut self, key: &'static str) -> Option<Variant> {
        self.known.push(key);
        self.unread.extract_if(.., |(own, _)| own == key).last().map(|(_, value)| value)
    }

    pub fn get<T: FromGodot>(&mut self, key: &'static str) -> Outcome<Option<T>> {
        let convert = |value: Variant| {
            value
                .try_to_relaxed()
                .map_err(|_| format!("the option {key} cannot be {:?}", value.get_type()))
        };
        self.take(key).map(convert).transpose()
    }

    pub fn or_zero<T: FromGodot + Default>(&mut self, key: &'static str) -> Outcome<T> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    pub fn id(&mut self, key: &'static str) -> Outcome<u32> {
        small(key, self.or_zero(key)?)
    }

    pub fn ids(&mut self, key: &'static str) -> Outcome<Vec<u32>> {
        self.take(key).map_or(Ok(Vec::new()), |value| Batch::ints(key, &value)?.ids())
    }

    pub fn batch(&mut self, key: &'static str, kind: Type, count: u32) -> Outcome<Option<Batch>> {
        self.take(key).map(|value| Batch::of(key, &value, &[kind])?.each(count)).transpose()
    }

    pub fn lengths(&mut self, key: &'static str, count: u32) -> Outcome<Lengths> {
        self.take(key).map_or(Ok(Lengths::default()), |value| Lengths::of(key, &value, count))
    }

    /// Godot counts axes from 0.
    pub fn ignored_axis(&mut self) -> Outcome<u32> {
        self.get::<i64>("ignored_axis")?.map_or(Ok(AMBIT_AXIS_NONE), |axis| {
            Ok(small("ignored_axis", axis)?.saturating_add(AMBIT_AXIS_X))
        })
    }

    pub fn filter(&mut self) -> Outcome<Filter> {
        let mode = |is_static| if is_static { AMBIT_MODE_STATIC } else { AMBIT_MODE_DYNAMIC };
        Ok(Filter {
            all_of: self.ids("all_of")?,
            none_of: self.ids("none_of")?,
            any_of: self.ids("any_of")?,
            any_category: self.or_zero::<i64>("any_category")? as u64,
            no_category: self.or_zero::<i64>("no_category")? as u64,
            mode: self.get("is_static")?.map_or(0, mode),
            ..Filter::default()
        })
    }

    pub fn finish(self) -> Outcome {
        match self.unread.first() {
            Some((key, _)) => {
                Err(format!("there is no option '{key}'; choose from {}", self.known.join(", ")))
            }
            None => Ok(()),
        }
    }
}

#[derive(Default)]
pub struct Filter {
    pub all_of: Vec<u32>,
    none_of: Vec<u32>,
    any_of: Vec<u32>,
    any_category: u64,
    no_category: u64,
    mode: u32,
    pub sight: u32,
    pub seen_by: u64,
}

impl Filter {
    pub fn native(&self) -> ambit_filter {
        let &Self { any_category, no_category, mode, sight, seen_by, .. } = self;
        let [(all_of, all_of_count), (none_of, none_of_count), (any_of, any_of_count)] =
            [&self.all_of, &self.none_of, &self.any_of].map(|ids| (ids.as_ptr(), ids.len() as u32));
        desc!(ambit_filter {
            mode,
            all_of,
            all_of_count,
            none_of,
            none_of_count,
            any_of,
            any_of_count,
            any_category,
            no_category,
            sight,
            seen_by
        })
    }
}

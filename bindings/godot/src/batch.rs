//! A script's values as the C ABI takes them. A packed array, an array and a single value all make a batch.

use std::ptr::null;

use ambit::*;
use godot::meta::PackedElement;
use godot::prelude::*;

use crate::host::{Outcome, packed, small, start, zeros};
use crate::types::Type;

impl Type {
    /// An array of values that `fill` writes: a packed one, where Godot has that.
    pub fn array(self, count: usize, fill: impl FnOnce(*mut u8) -> Outcome) -> Outcome<Variant> {
        fn packed_of<T: PackedElement>(
            count: usize,
            fill: impl FnOnce(*mut u8) -> Outcome,
        ) -> Outcome<Variant> {
            let mut array = packed::<T>(count)?;
            fill(start(&mut array)).map(|()| array.to_variant())
        }
        fn array_of<T: godot::meta::Element + Copy>(
            mut items: Vec<T>,
            fill: impl FnOnce(*mut u8) -> Outcome,
        ) -> Outcome<Variant> {
            fill(items.as_mut_ptr().cast()).map(|()| Array::from_iter(items).to_variant())
        }
        match self {
            Self::Int => packed_of::<i64>(count, fill),
            Self::Float => packed_of::<f64>(count, fill),
            Self::Vector2 => packed_of::<Vector2>(count, fill),
            Self::Vector3 => packed_of::<Vector3>(count, fill),
            Self::Vector4 => packed_of::<Vector4>(count, fill),
            Self::Color => packed_of::<Color>(count, fill),
            Self::Rect2 => array_of::<Rect2>(zeros(count)?, fill),
            Self::Aabb => array_of::<Aabb>(zeros(count)?, fill),
            Self::Plane => array_of(vec![Plane::invalid(); count], fill),
        }
    }
}

/// Values as bytes.
trait Bytes {
    fn bytes(&self) -> &[u8];
}

impl<T: PackedElement + Copy> Bytes for PackedArray<T> {
    fn bytes(&self) -> &[u8] {
        bytes_of(self.as_slice())
    }
}

/// For the types of `Type` only.
fn bytes_of<T: Copy>(items: &[T]) -> &[u8] {
    // SAFETY: these types are numbers, with no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

/// A packed array that needs no conversion. Godot copies it on a write, so it cannot change under a call.
fn as_it_is(value: &Variant) -> Option<(Type, Box<dyn Bytes>)> {
    Some(match value.get_type() {
        VariantType::PACKED_INT64_ARRAY => (Type::Int, Box::new(value.to::<PackedInt64Array>())),
        VariantType::PACKED_FLOAT64_ARRAY => {
            (Type::Float, Box::new(value.to::<PackedFloat64Array>()))
        }
        VariantType::PACKED_VECTOR2_ARRAY => {
            (Type::Vector2, Box::new(value.to::<PackedVector2Array>()))
        }
        VariantType::PACKED_VECTOR3_ARRAY => {
            (Type::Vector3, Box::new(value.to::<PackedVector3Array>()))
        }
        _ => return None,
    })
}

pub struct Batch {
    name: &'static str,
    pub kind: Type,
    /// The values are those of the script's own array if there is one, and otherwise `copied`.
    shared: Option<Box<dyn Bytes>>,
    copied: Vec<u8>,
    is_single: bool,
}

impl Batch {
    /// Takes values of one of some types. An `int` serves as a `float`, and a `bool` as an `int`.
    pub fn of(name: &'static str, value: &Variant, kinds: &[Type]) -> Outcome<Self> {
        let is_single =
            Type::of(value.get_type()).is_some() || value.get_type() == VariantType::BOOL;
        let mut it = Self { name, kind: kinds[0], shared: None, copied: Vec::new(), is_single };
        if let Some((kind, array)) = as_it_is(value).filter(|(kind, _)| kinds.contains(kind)) {
            it.kind = kind;
            it.shared = Some(array);
        } else if value.get_type() == VariantType::ARRAY {
            value.to::<AnyArray>().iter_shared().try_for_each(|item| it.append(&item, kinds))?;
        } else {
            it.append(value, kinds)?;
        }
        let count = it.bytes().len() / it.kind.size();
        if count > AMBIT_MAX_BATCH as usize {
            return Err(format!(
                "{name} has {count} elements, past the limit of {AMBIT_MAX_BATCH}"
            ));
        }
        Ok(it)
    }

    /// Entities, observers or masks.
    pub fn ints(name: &'static str, value: &Variant) -> Outcome<Self> {
        Self::of(name, value, &[Type::Int])
    }

    fn append(&mut self, value: &Variant, kinds: &[Type]) -> Outcome {
        let kinds = if self.copied.is_empty() { kinds } else { &[self.kind] };
        let wants_floats = kinds == [Type::Float];
        let mut ints = |items: &mut dyn Iterator<Item = i64>| match wants_floats {
            true => self.add(Type::Float, &Vec::from_iter(items.map(|item| item as f64))),
            false => self.add(Type::Int, &Vec::from_iter(items)),
        };
        let kind = match value.get_type() {
            VariantType::BOOL => ints(&mut [value.to::<bool>().into()].into_iter()),
            VariantType::INT => ints(&mut [value.to()].into_iter()),
            VariantType::PACKED_BYTE_ARRAY => {
                ints(&mut value.to::<PackedByteArray>().as_slice().iter().map(|&it| it.into()))
            }
            VariantType::PACKED_INT32_ARRAY => {
                ints(&mut value.to::<PackedInt32Array>().as_slice().iter().map(|&it| it.into()))
            }
            VariantType::PACKED_INT64_ARRAY if wants_floats => {
                ints(&mut value.to::<PackedInt64Array>().to_vec().into_iter())
            }
            VariantType::PACKED_INT64_ARRAY => {
                self.add(Type::Int, value.to::<PackedInt64Array>().as_slice())
            }
            VariantType::PACKED_FLOAT32_ARRAY => self.add(
                Type::Float,
                &Vec::from_iter(
                    value.to::<PackedFloat32Array>().as_slice().iter().map(|&it| f64::from(it)),
                ),
            ),
            VariantType::PACKED_FLOAT64_ARRAY => {
                self.add(Type::Float, value.to::<PackedFloat64Array>().as_slice())
            }
            VariantType::PACKED_VECTOR2_ARRAY => {
                self.add(Type::Vector2, value.to::<PackedVector2Array>().as_slice())
            }
            VariantType::PACKED_VECTOR3_ARRAY => {
                self.add(Type::Vector3, value.to::<PackedVector3Array>().as_slice())
            }
            VariantType::PACKED_VECTOR4_ARRAY => {
                self.add(Type::Vector4, value.to::<PackedVector4Array>().as_slice())
            }
            VariantType::PACKED_COLOR_ARRAY => {
                self.add(Type::Color, value.to::<PackedColorArray>().as_slice())
            }
            VariantType::FLOAT => self.add(Type::Float, &[value.to::<f64>()]),
            VariantType::VECTOR2 => self.add(Type::Vector2, &[value.to::<Vector2>()]),
            VariantType::VECTOR3 => self.add(Type::Vector3, &[value.to::<Vector3>()]),
            VariantType::VECTOR4 => self.add(Type::Vector4, &[value.to::<Vector4>()]),
            VariantType::COLOR => self.add(Type::Color, &[value.to::<Color>()]),
            VariantType::RECT2 => self.add(Type::Rect2, &[value.to::<Rect2>()]),
            VariantType::AABB => self.add(Type::Aabb, &[value.to::<Aabb>()]),
            VariantType::PLANE => self.add(Type::Plane, &[value.to::<Plane>()]),
            _ => None,
        };
        let wrong = || {
            format!(
                "{} needs values of a type in {kinds:?}, and has {:?}",
                self.name,
                value.get_type()
            )
        };
        self.kind = kind.filter(|kind| kinds.contains(kind)).ok_or_else(wrong)?;
        Ok(())
    }

    fn add<T: Copy>(&mut self, kind: Type, items: &[T]) -> Option<Type> {
        assert_eq!(size_of::<T>(), kind.size());
        self.copied.extend_from_slice(bytes_of(items));
        Some(kind)
    }

    fn bytes(&self) -> &[u8] {
        self.shared.as_ref().map_or(&self.copied, |array| array.bytes())
    }

    pub fn count(&self) -> u32 {
        (self.bytes().len() / self.kind.size()) as u32
    }

    pub fn first<T>(&self) -> *const T {
        self.bytes().as_ptr().cast()
    }

    /// Makes sure that there is a value for each of so many elements. A single one stands for all.
    pub fn each(mut self, count: u32) -> Outcome<Self> {
        if self.stride_for(count)? == AMBIT_STRIDE_REPEAT {
            self.copied = self.copied.repeat(count as usize);
            self.is_single = false;
        }
        Ok(self)
    }

    /// The stride that gives a value for each of so many elements, with no copy of a single one.
    pub fn stride_for(&self, count: u32) -> Outcome<u32> {
        match self.count() {
            _ if self.is_single => Ok(AMBIT_STRIDE_REPEAT),
            own if own == count => Ok(0),
            own => Err(format!("{} has {own} elements, but the batch has {count}", self.name)),
        }
    }

    /// The length of a call that takes this batch beside another.
    pub fn count_with(&self, other: &Self) -> u32 {
        if self.is_single { other.count() } else { self.count() }
    }

    pub fn words(&self) -> impl Iterator<Item = i64> {
        self.bytes().as_chunks().0.iter().map(|&word| i64::from_ne_bytes(word))
    }

    pub fn floats(&self) -> Vec<f32> {
        Vec::from_iter(self.bytes().as_chunks().0.iter().map(|&word| f32::from_ne_bytes(word)))
    }

    pub fn ids(&self) -> Outcome<Vec<u32>> {
        self.words().map(|id| small(self.name, id)).collect()
    }
}

/// The first of some optional values.
pub fn first_of<T>(batch: &Option<Batch>) -> *const T {
    batch.as_ref().map_or(null(), Batch::first)
}

/// Radii, lengths or angles: one for all, or one each in the precision of Godot's vectors.
#[derive(Default)]
pub struct Lengths {
    pub all: f64,
    each: Option<Vec<f32>>,
}

impl Lengths {
    pub fn of(name: &'static str, value: &Variant, count: u32) -> Outcome<Self> {
        let batch = Batch::of(name, value, &[Type::Float])?;
        let mut numbers = batch.words().map(|word| f64::from_bits(word as u64));
        Ok(match batch.stride_for(count)? {
            AMBIT_STRIDE_REPEAT => Self { all: numbers.next().unwrap_or_default(), each: None },
            _ => Self { all: 0.0, each: Some(numbers.map(|it| it as f32).collect()) },
        })
    }

    pub fn each<T>(&self) -> *const T {
        self.each.as_ref().map_or(null(), |each| each.as_ptr().cast())
    }
}

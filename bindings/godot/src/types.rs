//! The types of Godot that a component or a batch can have.

use ambit::*;
use godot::prelude::*;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Type {
    Int,
    Float,
    Vector2,
    Vector3,
    Vector4,
    Color,
    Rect2,
    Aabb,
    Plane,
}

pub const VECTORS: &[Type] = &[Type::Vector3, Type::Vector2];
pub const BOXES: &[Type] = &[Type::Aabb, Type::Rect2];

impl Type {
    pub fn of(godot: VariantType) -> Option<Self> {
        Some(match godot {
            VariantType::INT => Self::Int,
            VariantType::FLOAT => Self::Float,
            VariantType::VECTOR2 => Self::Vector2,
            VariantType::VECTOR3 => Self::Vector3,
            VariantType::VECTOR4 => Self::Vector4,
            VariantType::COLOR => Self::Color,
            VariantType::RECT2 => Self::Rect2,
            VariantType::AABB => Self::Aabb,
            VariantType::PLANE => Self::Plane,
            _ => return None,
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::Int | Self::Float | Self::Vector2 => 8,
            Self::Vector3 => 12,
            Self::Vector4 | Self::Color | Self::Rect2 | Self::Plane => 16,
            Self::Aabb => 24,
        }
    }

    pub fn format(self) -> u32 {
        if matches!(self, Self::Vector2 | Self::Rect2) {
            AMBIT_FORMAT_FLOAT2
        } else {
            AMBIT_FORMAT_FLOAT3
        }
    }
}

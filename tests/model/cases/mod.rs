//! Small inputs that spatial and interest code is known to get wrong, each with its right answer.

mod budget;
mod bulk;
mod costs;
mod crowds;
mod dispatch;
mod entities;
mod interest;
mod matrices;
mod queries;
mod telemetry;

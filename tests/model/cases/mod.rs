//! Small inputs that spatial and interest code is known to get wrong, each with its right answer.

mod bulk;
mod costs;
mod dispatch;
mod entities;
mod interest;
mod matrices;
mod queries;
mod telemetry;

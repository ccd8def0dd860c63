//! Small inputs that spatial and interest code is known to get wrong, each with its right answer.

mod answers;
mod budget;
mod bulk;
mod changes;
mod conversions;
mod costs;
mod crowds;
mod dispatch;
mod entering;
mod entities;
mod filters;
mod interest;
mod leaks;
mod matrices;
mod pairs;
mod past;
mod planes;
mod queries;
mod rollback;
mod telemetry;
mod transfers;
mod wrong_answers;

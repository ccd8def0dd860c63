//! The memory that one worker resolves observers in.

use super::broods::Broods;
use super::events::{Published, Sorted};
use super::facts::Known;
use super::neighbourhood::Neighbourhood;
use super::queue::Queue;
use super::ruling::Exception;
use super::updates::Carrier;
use super::view::View;
use crate::base::memory::{Buffer, Memory};
use crate::geometry::Distances;
use crate::storage::ClusterId;

/// Entities of one cluster and band whose children have yet to be looked at.
#[derive(Clone, Copy)]
pub struct Parents {
    pub id: ClusterId,
    pub band: u8,
    pub slots: u64,
}

#[repr(align(128))]
pub struct Resolver {
    pub view: View,
    /// For first viewpoints, which come in spatial order, and for all else.
    pub nearby: Neighbourhood,
    pub aside: Neighbourhood,
    pub known: Known,
    pub queue: Queue,
    pub distances: Distances,
    /// The slots that one step has yet to look into.
    pub edge: Buffer<(ClusterId, u64)>,
    /// Those of the job's observers that are yet to come, the next one's last.
    pub exceptions: Buffer<Exception>,
    pub broods: Broods,
    pub parents: Buffer<Parents>,
    pub sorted: Buffer<Sorted>,
    pub carrier: Carrier,
    pub out: Published,
    /// Where each of its jobs starts in the order.
    pub jobs: Buffer<usize>,
}

impl Resolver {
    pub fn new(memory: Memory) -> Self {
        Self {
            view: View::new(memory),
            nearby: Neighbourhood::new(memory),
            aside: Neighbourhood::new(memory),
            known: Known::new(memory),
            queue: Queue::new(memory),
            distances: Distances::new(),
            edge: memory.buffer(),
            exceptions: memory.buffer(),
            broods: Broods::new(memory),
            parents: memory.buffer(),
            sorted: memory.buffer(),
            carrier: Carrier::new(memory),
            out: Published::new(memory),
            jobs: memory.buffer(),
        }
    }
}

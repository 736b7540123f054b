//! How a run's draws are arranged in chains and superchains.

use std::ops::Range;

/// The shape of one variable's draws. The chain runs fastest: an iteration's draws lie together.
///
/// A *superchain* is a run of neighbouring chains that started from one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub chains: usize,
    /// The draws of each chain.
    pub iterations: usize,
    /// From one to `chains`, which means that every chain had its own start.
    pub superchains: usize,
}

impl Layout {
    /// The draws of all chains.
    pub fn draws(&self) -> usize {
        self.chains * self.iterations
    }

    pub fn index(&self, chain: usize, iteration: usize) -> usize {
        iteration * self.chains + chain
    }

    /// The indexes of some draws, given their places when one whole chain follows another.
    pub fn by_chain(self, places: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        places.map(move |place| self.index(place / self.iterations, place % self.iterations))
    }

    pub fn superchain_of(&self, chain: usize) -> usize {
        chain * self.superchains / self.chains
    }

    /// The chains of a superchain.
    pub fn members(&self, superchain: usize) -> Range<usize> {
        let first = |superchain: usize| (superchain * self.chains).div_ceil(self.superchains);
        first(superchain)..first(superchain + 1)
    }

    /// Whether R-hat compares superchains. Otherwise it compares the halves of chains.
    pub fn is_nested(&self) -> bool {
        self.superchains > 1 && self.chains >= 2 * self.superchains
    }
}

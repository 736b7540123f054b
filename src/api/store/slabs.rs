//! Chunks that are each one stretch of an array's elements, when the last index runs fastest.
//!
//! A chunk of draws is a slab of the chains and iterations by a slab of the variable's own dimensions. So a batch of
//! draws can be written, and a group of elements read, without touching any other's chunks.

use std::ops::Range;

/// A cut of some dimensions: the last few are whole, one is in parts, and those before it go one index at a time.
#[derive(Clone, Debug, PartialEq)]
pub struct Slabs {
    sizes: Vec<usize>,
    /// The chunk's.
    pub shape: Vec<usize>,
    /// The elements under one index of the dimension before the one that is in parts.
    period: usize,
}

impl Slabs {
    /// Parts that are about equal, and no longer than `most`, which is at least one.
    pub fn cut(sizes: &[usize], mut most: usize) -> Self {
        let mut shape = vec![1; sizes.len()];
        for (extent, size) in shape.iter_mut().zip(sizes).rev() {
            let size = (*size).max(1);
            *extent = size.div_ceil(size.div_ceil(most));
            if *extent < size {
                break;
            }
            most /= size;
        }
        Self::of_shape(sizes, &shape).expect("the cut has the form of slabs")
    }

    /// Gives nothing for chunks of another form.
    pub fn of_shape(sizes: &[usize], shape: &[usize]) -> Option<Self> {
        let fits = sizes.len() == shape.len()
            && sizes.iter().zip(shape).all(|(&size, extent)| (1..=size.max(1)).contains(extent));
        let parted = sizes.iter().zip(shape).rposition(|(size, extent)| extent < size).unwrap_or(0);
        let period = sizes[parted..].iter().product::<usize>().max(1);
        (fits && shape[..parted].iter().all(|&extent| extent == 1)).then(|| Self {
            sizes: sizes.to_vec(),
            shape: shape.to_vec(),
            period,
        })
    }

    /// The elements of a chunk. The last part of a dimension is padded to it.
    pub fn length(&self) -> usize {
        self.shape.iter().product()
    }

    /// The elements of each slab.
    pub fn all(&self) -> impl Iterator<Item = Range<usize>> {
        let count: usize = self.sizes.iter().product();
        let after = move |start: usize| (start < count).then(|| self.around(start));
        std::iter::successors(after(0), move |slab| after(slab.end))
    }

    /// The elements of the slab that an element is in.
    pub fn around(&self, element: usize) -> Range<usize> {
        let base = element - element % self.period;
        let start = element - (element - base) % self.length();
        start..(start + self.length()).min(base + self.period)
    }

    /// Where the slab that an element is in lies in the grid of chunks.
    pub fn chunk(&self, mut element: usize) -> Vec<u64> {
        let mut chunk = vec![0; self.sizes.len()];
        for ((index, size), extent) in chunk.iter_mut().zip(&self.sizes).zip(&self.shape).rev() {
            (*index, element) = ((element % size / extent) as u64, element / size);
        }
        chunk
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slabs_cover_every_element_once_and_are_the_chunks_of_the_grid() {
        for sizes in [&[][..], &[7], &[3, 5], &[4, 1, 6], &[2, 3, 5], &[3, 0]] {
            let count: usize = sizes.iter().product();
            for most in 1..40 {
                let slabs = Slabs::cut(sizes, most);
                assert!(slabs.length() <= most);
                assert!(slabs.all().flatten().eq(0..count), "{sizes:?} in {most}");
                let mut chunks: Vec<_> = slabs.all().map(|slab| slabs.chunk(slab.start)).collect();
                for (slab, chunk) in slabs.all().zip(&chunks) {
                    assert!(
                        slab.clone().all(|element| slabs.chunk(element) == *chunk && slabs.around(element) == slab)
                    );
                }
                chunks.dedup();
                assert_eq!(chunks.len(), slabs.all().count());
            }
        }
        assert_eq!(Slabs::of_shape(&[4, 4], &[2, 2]), None);
    }
}
